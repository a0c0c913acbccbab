//! What a search has found.

use super::impact::Impact;
use super::plan::Plan;
use super::remedy::AnyRemedy;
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
    pub remedies: Vec<AnyRemedy>,
    /// The same, for What-if.
    pub steps: Vec<Step>,
    /// How many stuck pods it gets running, of this workload or another.
    pub frees: usize,
    pub impact: Impact,
    pub outcome: Summary,
    pub plan: Plan,
}

/// A change that one would think of, and that was simulated and doesn't help.
#[derive(Clone, Debug, PartialEq)]
pub struct DeadEnd {
    pub workload: WorkloadId,
    pub remedies: Vec<AnyRemedy>,
    pub steps: Vec<Step>,
    /// How it ended, or why it can't even be done.
    pub outcome: Result<Summary, StepError>,
}
