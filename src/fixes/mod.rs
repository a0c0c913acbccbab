//! The smallest changes that get a stuck workload running. Only what a simulation confirms is offered.

mod blockers;
mod candidates;
mod labels;
mod neighbours;
mod nodes;
mod remedy;
mod room;
mod search;
mod storage;
#[cfg(test)]
mod tests;

pub use remedy::{Impact, Remedy};
pub use search::search;

use crate::model::WorkloadId;
use crate::simulation::{Step, StepError, Summary};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    /// The safest first.
    pub fixes: Vec<Fix>,
    pub dead_ends: Vec<DeadEnd>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    /// The stuck workload.
    pub workload: WorkloadId,
    /// To be carried out in order.
    pub remedies: Vec<Remedy>,
    /// The same, for What-if.
    pub steps: Vec<Step>,
    /// How many stuck pods it gets running, of this workload or another.
    pub frees: usize,
    pub impact: Impact,
    pub outcome: Summary,
}

/// A change that one would think of, and that was simulated and doesn't help.
#[derive(Clone, Debug, PartialEq)]
pub struct DeadEnd {
    pub workload: WorkloadId,
    pub remedies: Vec<Remedy>,
    pub steps: Vec<Step>,
    /// How it ended, or why it can't even be done.
    pub outcome: Result<Summary, StepError>,
}
