//! What a rule is given when it is asked for candidates.

use std::sync::Arc;

use super::blockers::{Blocker, NearMiss};
use super::candidate::{Candidate, both_ways};
use super::impact::Impact;
use super::remedies::EditTemplate;
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::{Evaluation, Reason};
use crate::model::{ControllerType, Pod, Workload, WorkloadId};
use crate::simulation::Edit;

/// A stuck pod and all that is known about it.
pub struct Case<'a> {
    pub cluster: &'a Cluster,
    pub workload: &'a WorkloadId,
    pub pod: &'a Arc<Pod>,
    /// All of the workload's pods that have no node.
    pub waiting: &'a [Arc<Pod>],
    pub evaluation: &'a Evaluation,
    /// Whether one of the scheduler's profiles, or a gang scheduler that has a model, is in charge of the pod.
    pub is_served: bool,
}

impl Case<'_> {
    pub fn edit(&self, impact: Impact, edit: Edit) -> Candidate {
        Candidate::new(impact, EditTemplate::new(self.cluster, self.pod, vec![edit]))
    }

    pub fn node(&self, index: usize) -> &NodeInfo {
        &self.cluster.nodes()[index]
    }

    pub fn reasons(&self, index: usize) -> impl Iterator<Item = &Reason> + Clone {
        self.evaluation.rejections(index).iter().map(|rejection| &rejection.reason)
    }

    pub fn controller(&self) -> Option<&Arc<Workload>> {
        self.cluster.workload(self.workload)
    }

    pub fn is_own(&self, other: &Pod) -> bool {
        self.cluster.workload_of(other) == *self.workload
    }

    /// Whether pods of an earlier revision are still running.
    pub fn is_rolling(&self) -> bool {
        self.workload.controller_type() == ControllerType::Deployment
            && self.cluster.pods_of(self.workload).any(|other| other.node.is_some() && other.owner != self.pod.owner)
    }
}

/// One blocker on a group of nodes that would otherwise do.
pub struct FilterFailure<'a> {
    pub case: &'a Case<'a>,
    pub group: &'a NearMiss<'a>,
    pub blocker: &'a Blocker<'a>,
    /// The nearest of the group.
    pub node: &'a NodeInfo,
    /// Those of its reasons that make up the blocker. Never empty.
    pub reasons: Vec<&'a Reason>,
}

impl FilterFailure<'_> {
    pub fn reason(&self) -> &Reason {
        self.reasons[0]
    }

    /// The ways past all of its reasons together, given those past each.
    pub fn past_each(&self, ways_past: impl Fn(&Reason) -> Vec<Candidate>) -> Vec<Candidate> {
        self.reasons.iter().map(|reason| ways_past(reason)).reduce(both_ways).unwrap_or_default()
    }
}
