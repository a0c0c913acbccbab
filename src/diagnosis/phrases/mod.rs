//! Words that several rules share.

pub mod closed;
pub mod node_state;
pub mod scope;
pub mod storage;

pub use storage::{NO_NODE_AT_FAULT, PinnedDisk};
