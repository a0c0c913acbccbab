//! What a search has found.

use std::sync::Arc;

use super::impact::Impact;
use super::next_step::{NextStep, Standing};
use super::plan::Plan;
use super::remedies::Rollback;
use super::remedy::AnyRemedy;
use crate::cluster::Cluster;
use crate::model::{OrderedBy, WorkloadId};
use crate::simulation::{Step, StepError, Summary};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    /// The safest first.
    pub fixes: Vec<Fix>,
    pub dead_ends: Vec<DeadEnd>,
    /// Whether a search was a quick one or left out, as the report had spent its budget on what is more urgent.
    pub is_cut_short: bool,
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
    /// How many of the workload's pods still wait. Only a rollback leaves any.
    pub leaves: usize,
    pub impact: Impact,
    pub outcome: Summary,
    pub plan: Plan,
    /// Whether it is for a workload that the one in question waits for.
    pub is_upstream: bool,
    /// How many waiting pods of other workloads took no part in its simulation.
    pub rivals_left_out: usize,
}

impl Fix {
    fn unsimulated(cluster: &Cluster, workload: &WorkloadId, step: &NextStep) -> Self {
        let remedies: Vec<AnyRemedy> = vec![Arc::new(step.clone())];
        Self {
            workload: workload.clone(),
            plan: Plan::new(cluster, &remedies),
            remedies,
            steps: Vec::new(),
            frees: 0,
            leaves: 0,
            impact: if let Standing::Among(impact) = step.standing { impact } else { Impact::Correction },
            outcome: Summary::default(),
            is_upstream: false,
            rivals_left_out: 0,
        }
    }

    pub fn is_rollback(&self) -> bool {
        self.remedies.iter().any(|remedy| remedy.is_a::<Rollback>())
    }

    /// Going back to what ran is safer than any way forward.
    pub fn rank(&self) -> (Impact, bool) {
        (self.impact, !self.is_rollback())
    }

    /// `None` if it was simulated.
    pub fn next_step(&self) -> Option<&NextStep> {
        self.remedies.first()?.as_a()
    }
}

impl Advice {
    /// Puts each step where it stands among the fixes.
    pub fn with_steps(mut self, cluster: &Cluster, workload: &WorkloadId, steps: &[NextStep]) -> Self {
        let is_bare = self.fixes.is_empty() && steps.iter().all(|step| step.standing == Standing::Fallback);
        let shown = steps.iter().filter(|step| is_bare || step.standing != Standing::Fallback);
        let own = shown.ordered_by(|step| step.standing).map(|step| Fix::unsimulated(cluster, workload, step));
        self.fixes = own.chain(self.fixes).ordered_by(Fix::rank).collect();
        self
    }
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
