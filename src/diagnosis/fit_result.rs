//! What the engine makes of a pod. Like pods share one.

use super::caveats::{self, Caveat};
use super::obstacles::Obstacle;
use super::root_cause::RootCause;
use crate::cluster::Cluster;
use crate::engine::{Evaluation, Outcome, Preemption, Profiles, SURELY_WEIGHED, SchedulingCycle};
use crate::model::{DEFAULT_SCHEDULER, Pod};

#[derive(Clone, Debug, PartialEq)]
pub struct FitResult {
    pub outcome: Outcome,
    pub fitting: usize,
    pub nodes: usize,
    /// `None` if a node fits.
    pub root_cause: Option<RootCause>,
    pub preemption: Preemption,
    pub caveats: Vec<Caveat>,
    /// Whether the pod names a scheduler that is not the default and has placed no pod.
    pub(super) scheduler_unheard_of: bool,
}

impl FitResult {
    pub fn of(cluster: &Cluster, profiles: &Profiles, pod: &Pod) -> Self {
        let cycle = SchedulingCycle::new(cluster, profiles, pod);
        Self::from_evaluation(&cycle, &cycle.evaluate())
    }

    pub fn from_evaluation(cycle: &SchedulingCycle<'_>, evaluation: &Evaluation) -> Self {
        let context = cycle.context();
        let preemption = cycle.preempt(evaluation, SURELY_WEIGHED);
        let scheduler = context.pod.spec.scheduler();
        let has_placed = || {
            let mut pods = context.cluster.objects().pods.iter();
            pods.any(|other| other.node.is_some() && other.spec.scheduler() == scheduler)
        };
        Self {
            outcome: evaluation.outcome.clone(),
            fitting: evaluation.feasible().count(),
            nodes: context.cluster.nodes().len(),
            root_cause: RootCause::of(context, evaluation),
            caveats: caveats::about_fit_result(cycle, evaluation, &preemption),
            preemption,
            scheduler_unheard_of: scheduler != DEFAULT_SCHEDULER && !has_placed(),
        }
    }

    /// The filter sentence of the scheduler's message.
    pub fn message(&self) -> Option<&str> {
        if let Outcome::Unschedulable(message) = &self.outcome { Some(message) } else { None }
    }

    /// Whether a missing device claim keeps the pod out of the scheduler's queue.
    pub(super) fn holds_back(&self) -> bool {
        let obstacle = self.root_cause.as_ref().map(|root_cause| &root_cause.obstacle);
        matches!(obstacle, Some(Obstacle::DeviceClaimUnusable(claim)) if claim.0.holds_back())
    }
}
