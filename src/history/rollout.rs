//! A revision that has not proved itself yet, and the one before it.

use std::sync::Arc;

use chrono::TimeDelta;

use super::differences::bears_on_scheduling;
use crate::cluster::{Cluster, Revision};
use crate::engine::{Profiles, SchedulingCycle};
use crate::model::{Kind, Pod, Time, WorkloadId};

/// A pod that is made this soon after its template is taken to be part of the rollout.
const ROLLOUT_TIME: TimeDelta = TimeDelta::minutes(10);
const MAX_SURVIVORS: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Rollout {
    /// The latest that still has pods which run, or else the one before.
    pub from: Revision,
    pub to: Revision,
    /// A few of those pods.
    pub survivors: Vec<Arc<Pod>>,
}

impl Rollout {
    /// `None` once a revision has run for a while. `pod` is one that waits, if any could be made.
    pub fn under_way(cluster: &Cluster, id: &WorkloadId, pod: Option<&Pod>, since: Option<Time>) -> Option<Self> {
        let mut earlier = cluster.revisions(id);
        let to = earlier.pop().filter(|latest| pod.is_none_or(|pod| latest.has_made(pod)))?;
        let running = |own: &Revision| {
            let runs = |pod: &&Arc<Pod>| pod.occupied_node().is_some() && !pod.is_terminating() && own.has_made(pod);
            let some: Vec<_> = cluster.pods_of(id).filter(runs).take(MAX_SURVIVORS).cloned().collect();
            (!some.is_empty()).then(|| (own.clone(), some))
        };
        let is_fresh = since.zip(to.created).is_some_and(|(since, made)| since - made <= ROLLOUT_TIME);
        let last_running = earlier.iter().rev().find_map(running);
        let (from, survivors) = last_running.or_else(|| Some((earlier.pop().filter(|_| is_fresh)?, Vec::new())))?;
        Some(Self { from, to, survivors })
    }

    pub fn bears_on_scheduling(&self) -> bool {
        bears_on_scheduling(&self.from.template, &self.to.template)
    }

    /// Whether a pod of the earlier revision could be placed again where it runs, and the new one in no such place.
    pub fn has_outgrown(&self, cluster: &Cluster, profiles: &Profiles, pod: &Pod) -> bool {
        let takes_place_of = |survivor: &Pod, pod: &Pod| {
            let mut vacated = cluster.clone();
            vacated.delete(Kind::Pod, &survivor.key);
            let node = vacated.node_of(survivor);
            node.is_some_and(|node| SchedulingCycle::new(&vacated, profiles, pod).rejections(node).is_empty())
        };
        self.survivors.iter().any(|own| takes_place_of(own, &own.unplaced()))
            && !self.survivors.iter().any(|own| takes_place_of(own, pod))
    }
}
