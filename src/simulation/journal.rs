//! The record of one step, from which the cluster at any of its decisions can be rebuilt.

use super::decision::{Arrival, Decision, Note};
use crate::addons::queueing::Outcome;
use crate::cluster::{Change, Cluster};
use crate::model::{Key, WorkloadId};

/// Each checkpoint holds on to what changed since the last, and saves a rebuild this many changes.
const CHECKPOINT_EVERY: usize = 16_384;

#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub decisions: Vec<Decision>,
    pub notes: Vec<Note>,
    pub arrivals: Vec<Arrival>,
    pub broken_budgets: Vec<Key>,
    /// The workloads whose last ready pod a rollout took down.
    pub outages: Vec<WorkloadId>,
    /// What the queues have done with whole jobs.
    pub jobs: Vec<(WorkloadId, Outcome)>,
    changes: Vec<Change>,
    checkpoints: Vec<Cluster>,
}

impl Journal {
    pub(super) fn log(&mut self, before: &Cluster, change: &Change) {
        if self.changes.len().is_multiple_of(CHECKPOINT_EVERY) {
            self.checkpoints.push(before.clone());
        }
        self.changes.push(change.clone());
    }

    pub(super) fn change_count(&self) -> usize {
        self.changes.len()
    }

    /// `None` if the step changed nothing at all.
    pub fn cluster_before(&self, decision: &Decision) -> Option<Cluster> {
        let index = (decision.changes_before / CHECKPOINT_EVERY).min(self.checkpoints.len().checked_sub(1)?);
        let mut cluster = self.checkpoints[index].clone();
        for change in &self.changes[index * CHECKPOINT_EVERY..decision.changes_before] {
            cluster.apply(change.clone());
        }
        Some(cluster)
    }
}
