//! All background work: keeping the snapshot current, and answering questions about it.

pub mod live;
mod snapshot;

pub use snapshot::{Link, Snapshot};
