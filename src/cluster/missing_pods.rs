//! Pods that never came to exist, because their controller may not create them.

use std::sync::Arc;

use super::snapshot::Cluster;
use crate::model::{ControllerType, Event, Kind, REPLICA_SET_REFUSED, Text, Time, Workload, WorkloadId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingPods {
    /// The controller that tries to create them.
    pub controller: WorkloadId,
    /// The workload that people know it by.
    pub workload: WorkloadId,
    pub count: usize,
    pub since: Option<Time>,
    /// The API server's last answer. `None` where it wasn't asked, as by a suspended Job.
    pub refusal: Option<Text>,
}

impl Cluster {
    pub fn missing_pods(&self) -> Vec<MissingPods> {
        let has_pods =
            |id: &WorkloadId| !matches!(id.controller_type(), ControllerType::Deployment | ControllerType::CronJob);
        let controllers = self.objects().workloads().filter(|(id, _)| has_pods(id));
        let mut all: Vec<_> = controllers.filter_map(|(id, workload)| of_workload(self, id, workload)).collect();
        all.extend(self.objects().workloads().filter_map(|(id, workload)| of_maker(self, id, workload)));
        all
    }

    /// The workloads that should have pods and have none, though nothing was refused.
    pub fn podless_workloads(&self) -> Vec<MissingPods> {
        let refused: Vec<_> = self.missing_pods().into_iter().map(|missing| missing.workload).collect();
        let podless = |(id, workload): (WorkloadId, &Arc<Workload>)| {
            let is_top = id.controller_type() != ControllerType::CronJob && self.parent_of(id.clone()) == id;
            let count = workload.wanted(&id.kind);
            let is_podless = is_top && count > 0 && self.pods_of(&id).next().is_none() && !refused.contains(&id);
            let since = workload.metadata.creation_timestamp;
            is_podless.then(|| MissingPods { controller: id.clone(), workload: id, count, since, refusal: None })
        };
        self.objects().workloads().filter_map(podless).collect()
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

/// For a Deployment that is refused its ReplicaSet, or a CronJob its Job.
fn of_maker(cluster: &Cluster, id: WorkloadId, workload: &Workload) -> Option<MissingPods> {
    let Workload { metadata, status, .. } = workload;
    let (refusal, since) = match id.controller_type() {
        ControllerType::Deployment => {
            let failure = status.conditions.iter().find(|condition| condition.reason == REPLICA_SET_REFUSED)?;
            (failure.message.clone(), failure.last_transition_time)
        }
        ControllerType::CronJob => {
            let event = cluster.last_event(Kind::CronJob, &id.key, metadata.uid, |own| own.reason == "FailedCreate")?;
            let mut jobs = cluster.objects().jobs.starting_with(id.key.clone());
            if jobs.any(|job| job.metadata.creation_timestamp > event.last_seen()) {
                return None;
            }
            (event.message.clone(), event.metadata.creation_timestamp)
        }
        _ => return None,
    };
    let count = Some(workload.wanted(&id.kind)).filter(|count| *count > 0)?;
    Some(MissingPods { controller: id.clone(), workload: id, count, since, refusal: Some(refusal) })
}
