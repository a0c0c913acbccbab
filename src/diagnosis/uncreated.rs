//! Pods that never came to exist, because their controller may not create them.

use super::kueue;
use crate::cluster::Cluster;
use crate::model::{ControllerType, Kind, Text, Time, Workload, WorkloadId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncreated {
    /// The controller that tries to create them.
    pub controller: WorkloadId,
    /// The workload that people know it by.
    pub workload: WorkloadId,
    pub missing: usize,
    pub wanted: usize,
    pub since: Option<Time>,
    pub refusal: CreateFailure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CreateFailure {
    Quota {
        name: Text,
        lines: Vec<QuotaLine>,
    },
    /// A quota covers a resource for which the pod names no amount.
    QuotaNeedsAmounts {
        name: Text,
        missing: Text,
    },
    LimitRange(Text),
    /// Any other answer of the API server, such as a webhook's.
    Admission(Text),
    /// A Job that is suspended until Kueue admits it from this queue.
    Queued {
        queue: Text,
        said: Option<Text>,
    },
}

/// Amounts as the API server wrote them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotaLine {
    pub resource: Text,
    pub requested: Text,
    pub used: Text,
    pub limit: Text,
}

impl CreateFailure {
    fn parse(message: &str) -> Self {
        let after = |lead: &str| Some(message.split_once(lead)?.1);
        let reason = after("is forbidden: ").or_else(|| after("failed error: ")).or_else(|| after("Error creating: "));
        let reason = reason.unwrap_or(message);
        let unspecified = || {
            let (name, missing) = reason.strip_prefix("failed quota: ")?.split_once(": must specify ")?;
            Some(Self::QuotaNeedsAmounts { name: name.into(), missing: missing.into() })
        };
        let is_range = ["usage per Container", "usage per Pod", "limit to request ratio"]
            .iter()
            .any(|words| reason.contains(words));
        let other = || {
            if is_range { Self::LimitRange(reason.into()) } else { Self::Admission(reason.into()) }
        };
        Self::parse_quota(reason).or_else(unspecified).unwrap_or_else(other)
    }

    /// `exceeded quota: NAME, requested: a=1,b=2, used: a=…, limited: a=…`
    fn parse_quota(reason: &str) -> Option<Self> {
        let (name, rest) = reason.strip_prefix("exceeded quota: ")?.split_once(", requested: ")?;
        let (requested, rest) = rest.split_once(", used: ")?;
        let (used, limited) = rest.split_once(", limited: ")?;
        let line = |pair: &str| {
            let (resource, requested) = pair.split_once('=')?;
            let find = |list: &str| {
                list.split(',').find_map(|pair| pair.strip_prefix(resource)?.strip_prefix('=')).map(Text::new)
            };
            Some(QuotaLine {
                resource: resource.into(),
                requested: requested.into(),
                used: find(used)?,
                limit: find(limited)?,
            })
        };
        Some(Self::Quota { name: name.into(), lines: requested.split(',').map(line).collect::<Option<_>>()? })
    }
}

pub fn find(cluster: &Cluster) -> Vec<Uncreated> {
    let has_pods =
        |id: &WorkloadId| !matches!(id.controller_type(), ControllerType::Deployment | ControllerType::CronJob);
    let controllers = cluster.objects().workloads().filter(|(id, _)| has_pods(id));
    controllers.filter_map(|(id, workload)| of_workload(cluster, id, workload)).collect()
}

fn of_workload(cluster: &Cluster, controller: WorkloadId, workload: &Workload) -> Option<Uncreated> {
    let (meta, spec) = (&workload.metadata, &workload.spec);
    let kind = &controller.kind;
    let pods = || cluster.owned_by(&controller).iter().filter(|pod| !pod.is_finished());
    let (refusal, since, wanted) = if let Some(queue) = kueue::queue(&meta.labels).filter(|_| spec.suspend) {
        let said = kueue::about_job(cluster, &meta.namespace, &meta.name);
        let wanted = spec.parallelism.unwrap_or(1).try_into().ok()?;
        (CreateFailure::Queued { queue: queue.clone(), said }, meta.creation_timestamp, wanted)
    } else if kind.controller_type() == ControllerType::ReplicaSet {
        // Only these keep the failure in their status.
        let failure = workload.condition("ReplicaFailure").filter(|failure| failure.reason == "FailedCreate")?;
        (CreateFailure::parse(&failure.message), failure.last_transition_time, workload.wanted(kind))
    } else {
        let event = cluster
            .last_event(Kind::of_workload(kind)?, &meta.key(), meta.uid, |event| event.reason == "FailedCreate")?;
        // An event outlives the trouble that it reports: a pod created since then shows that it has passed.
        if event.last_seen().is_some_and(|failed| pods().any(|pod| pod.created > Some(failed))) {
            return None;
        }
        (
            CreateFailure::parse(&event.message),
            event.metadata.creation_timestamp.or(event.last_seen()),
            workload.wanted(kind),
        )
    };
    let missing = wanted.checked_sub(pods().count()).filter(|missing| *missing > 0 && !meta.is_terminating())?;
    Some(Uncreated { workload: cluster.parent_of(controller.clone()), controller, missing, wanted, since, refusal })
}
