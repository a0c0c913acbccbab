//! How far workloads are from having made all of their pods.

use crate::cluster::Cluster;
use crate::model::{ControllerType, Time, Workload, WorkloadId};

/// A controller that hasn't made a first pod within so many seconds isn't going to.
const FIRST_POD_SECONDS: i64 = 10;

/// A workload that is yet to make pods, any of which may get stuck.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unfinished {
    pub id: WorkloadId,
    /// How many pods its latest template has made.
    pub made: usize,
    pub wanted: usize,
}

impl Unfinished {
    pub fn of(cluster: &Cluster, id: &WorkloadId, now: Time) -> Option<Self> {
        let workload = cluster.workload(id).filter(|_| id.controller_type() != ControllerType::CronJob)?;
        let live = || cluster.pods_of(id).filter(|pod| !pod.is_terminating() && !pod.is_finished());
        let (wanted, latest) = (workload.wanted(&id.kind), cluster.revisions(id).pop());
        let is_new =
            workload.metadata.creation_timestamp.is_some_and(|at| (now - at).num_seconds() < FIRST_POD_SECONDS);
        let made = match latest.filter(|_| rolls_by_itself(id, workload)) {
            Some(revision) => live().filter(|pod| revision.has_made(pod)).count(),
            // A Job's pods come and go, and without a revision nothing shows that a controller is at work.
            None if is_new && workload.status.succeeded == 0 => live().count(),
            None => return None,
        };
        (made < wanted).then(|| Self { id: id.clone(), made, wanted })
    }
}

fn rolls_by_itself(id: &WorkloadId, workload: &Workload) -> bool {
    let strategy = &workload.spec.strategy;
    let is_held = workload.spec.paused || strategy.kind == "OnDelete" || strategy.rolling_update.partition > 0;
    id.kind.rolls() && !id.kind.rolls_in_steps() && !is_held
}
