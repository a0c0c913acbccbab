//! Words and formats for what the analysis found.

pub mod cause;
mod document;
pub mod explain;
pub mod json;
pub mod matrix;
pub mod plans;
pub mod reasons;
pub mod trust;
pub mod words;
pub mod working;

pub use document::{Align, Block, Document, Span, Table, Tone};
