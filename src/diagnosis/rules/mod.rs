//! The rules, one file each: how it is recognised, its stable code, its words, and what it proposes.
//!
//! Each folder has a table, in which the first rule that recognises its case wins.

pub mod obstacles;
pub mod remarks;
pub mod startup;
mod table;
pub mod uncreated;
pub mod waits;
