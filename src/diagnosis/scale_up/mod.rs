//! What a node autoscaler adds to a pod's diagnosis: that a node is on its way, or why none is.

mod proposals;
mod rule;
mod steps;
pub mod words;

pub use proposals::propose;
pub use rule::{ENTRIES, ScaleUp};
pub use steps::for_refusal;
