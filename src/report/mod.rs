//! Words and formats for what the analysis found.

pub mod brief;
pub mod catalogue;
pub mod cause;
mod continuation;
mod document;
pub mod explain;
pub mod explain_text;
mod heading;
pub mod json;
pub mod matrix;
pub mod nodes;
pub mod note;
pub mod owner;
pub mod plans;
pub mod pools;
pub mod queues;
pub mod spread;
pub mod summary;
pub mod taints;
pub mod timeline;
pub mod triggers;
pub mod trust;
pub mod waste;
pub mod working;

pub use document::{Document, Span, Table, Tone};
