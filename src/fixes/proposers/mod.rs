//! Ways to a candidate that several rules share.

pub mod controller;
pub mod idle;
pub mod labels;
pub mod near_misses;
pub mod nodes;
pub mod requests;
pub mod room;
pub mod storage;
