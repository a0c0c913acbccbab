//! Pods that never came to exist, because their controller may not create them.

use super::snapshot::Cluster;
use crate::model::{ControllerType, Event, Kind, Text, Time, Workload, WorkloadId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingPods {
    /// The controller that tries to create them.
    pub controller: WorkloadId,
    /// The workload that people know it by.
    pub workload: WorkloadId,
    pub count: usize,
    pub since: Option<Time>,
    /// The API server's last answer. `None` for a suspended Job, which doesn't ask.
    pub refusal: Option<Text>,
}

impl Cluster {
    pub fn missing_pods(&self) -> Vec<MissingPods> {
        let has_pods =
            |id: &WorkloadId| !matches!(id.controller_type(), ControllerType::Deployment | ControllerType::CronJob);
        let controllers = self.objects().workloads().filter(|(id, _)| has_pods(id));
        controllers.filter_map(|(id, workload)| of_workload(self, id, workload)).collect()
    }

    /// Whether the API server refuses this controller pods that it should have.
    pub fn is_refused_pods(&self, controller: &WorkloadId) -> bool {
        let missing = self.workload(controller).and_then(|workload| of_workload(self, controller.clone(), workload));
        missing.is_some_and(|missing| missing.refusal.is_some())
    }
}

fn of_workload(cluster: &Cluster, controller: WorkloadId, workload: &Workload) -> Option<MissingPods> {
    let Workload { metadata, spec, .. } = workload;
    let kind = &controller.kind;
    let pods = || cluster.owned_by(&controller).iter().filter(|pod| !pod.is_finished());
    let (refusal, since) = if spec.suspend {
        (None, metadata.creation_timestamp)
    } else if kind.controller_type() == ControllerType::ReplicaSet {
        // Only these keep the failure in their status.
        let failure = workload.condition("ReplicaFailure").filter(|failure| failure.reason == "FailedCreate")?;
        (Some(failure.message.clone()), failure.last_transition_time)
    } else {
        let is_failure = |event: &Event| event.reason == "FailedCreate";
        let event = cluster.last_event(Kind::of_workload(kind)?, &metadata.key(), metadata.uid, is_failure)?;
        // An event outlives the trouble that it reports: a pod created since then shows that it has passed.
        if event.last_seen().is_some_and(|failed| pods().any(|pod| pod.created > Some(failed))) {
            return None;
        }
        (Some(event.message.clone()), event.metadata.creation_timestamp.or(event.last_seen()))
    };
    let wanted = if spec.suspend { spec.parallelism.unwrap_or(1).try_into().ok()? } else { workload.wanted(kind) };
    let count = wanted.checked_sub(pods().count()).filter(|count| *count > 0 && !metadata.is_terminating())?;
    Some(MissingPods { workload: cluster.parent_of(controller.clone()), controller, count, since, refusal })
}
