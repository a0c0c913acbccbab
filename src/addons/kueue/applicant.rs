//! A Workload that waits: what it asks for, and what keeps it from even getting in line.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::ledger::{Ledger, scaled};
use super::tree::{NodeIndex, resource_named};
use crate::addons::queueing::{Cause, Doubt};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{EVICTED, PodSet, QUOTA_RESERVED, QueuedWorkload, StopPolicy};
use crate::model::custom::queue_config::QueueSettings;
use crate::model::{Kind, Pod, PodResources, PodSpec, Resource, Resources, Text, Time};

pub struct Applicant {
    pub workload: Arc<QueuedWorkload>,
    pub queue: NodeIndex,
    /// For each of its pod sets.
    pub demands: Vec<Demand>,
    pub time: Option<Time>,
}

pub struct Demand {
    pub count: usize,
    /// Of all its pods together, in the order in which they are looked at.
    amounts: Vec<(Resource, i64)>,
}

pub enum Barrier {
    Known(Cause),
    /// An object that would tell is out of sight.
    Unknown(Doubt),
}

impl Demand {
    pub fn of_pods(&self, count: usize) -> impl Iterator<Item = (&Resource, i64)> {
        self.amounts.iter().map(move |(resource, amount)| (resource, scaled(*amount, count, self.count)))
    }
}

impl Applicant {
    /// The first in line has the lowest.
    pub fn rank(&self) -> impl Ord + use<> {
        let Self { workload, time, .. } = self;
        (Reverse(workload.spec.priority), *time, workload.metadata.uid)
    }
}

pub fn last_word(workload: &QueuedWorkload) -> Option<&Text> {
    workload.condition(QUOTA_RESERVED).filter(|own| !own.is_true())?.message.non_empty()
}

/// Its creation, unless it was evicted for a fault of its own.
pub fn queueing_time(workload: &QueuedWorkload) -> Option<Time> {
    let is_own_fault = |reason: &str| matches!(reason, "PodsReadyTimeout" | "AdmissionCheck");
    let eviction = workload.condition(EVICTED).filter(|own| own.is_true() && is_own_fault(&own.reason));
    eviction.and_then(|own| own.last_transition_time).or(workload.metadata.creation_timestamp)
}

/// The name of the ClusterQueue that its LocalQueue leads to.
pub fn destination<'a>(cluster: &'a Cluster, workload: &QueuedWorkload) -> Option<&'a Text> {
    let local = cluster.objects().local_queues.get(&workload.metadata.key().sibling(&workload.spec.queue_name))?;
    Some(&local.spec.cluster_queue)
}

/// The queue in whose line it stands.
pub fn route(cluster: &Cluster, ledger: &Ledger, workload: &QueuedWorkload, now: Time) -> Result<NodeIndex, Barrier> {
    let has_said = |phrase: &str| last_word(workload).is_some_and(|message| message.contains(phrase));
    // Where the kind is out of sight, an object is missing only if the queue says so too.
    let missing = |kind: Kind, cause| match Doubt::gap(cluster, kind) {
        Some(doubt) if !(has_said(kind.api().kind) && has_said("doesn't exist")) => Barrier::Unknown(doubt),
        _ => Barrier::Known(cause),
    };
    if !workload.is_active() {
        return Err(Barrier::Known(Cause::Deactivated));
    }
    let name = &workload.spec.queue_name;
    let local = cluster.objects().local_queues.get(&workload.metadata.key().sibling(name));
    let local = local.ok_or_else(|| missing(Kind::LocalQueue, Cause::LocalQueueMissing(name.clone())))?;
    if local.spec.stop_policy != StopPolicy::None {
        return Err(Barrier::Known(Cause::LocalQueueStopped(name.clone())));
    }
    let queue = ledger.position(&local.spec.cluster_queue);
    let queue = queue.ok_or_else(|| missing(Kind::ClusterQueue, Cause::ClusterQueueMissing))?;
    if let Some(inactivity) = &ledger.queues[queue].inactivity {
        return Err(Barrier::Known(Cause::ClusterQueueInactive(inactivity.clone())));
    }
    let namespace = &workload.metadata.namespace;
    let is_selected = match &ledger.spec(queue).namespace_selector {
        None => false,
        Some(selector) if selector.is_empty() => true,
        Some(_) if cluster.objects().namespaces.named(namespace).is_none() => !has_said("namespace doesn't match"),
        Some(selector) => selector.matches(&cluster.namespace_labels(namespace)),
    };
    if !is_selected {
        return Err(Barrier::Known(Cause::Namespace));
    }
    if let Some(time) = workload.status.requeue_state.as_ref().and_then(|own| own.requeue_at).filter(|time| *time > now)
    {
        return Err(Barrier::Known(Cause::Backoff(time)));
    }
    let gaps = [Kind::QueuedWorkload, Kind::ResourceFlavor].into_iter().filter_map(|kind| Doubt::gap(cluster, kind));
    gaps.into_iter().next().map_or(Ok(queue), |doubt| Err(Barrier::Unknown(doubt)))
}

/// Works out what Workloads ask for, once for all that share a template.
pub struct Reception<'a> {
    cluster: &'a Cluster,
    settings: Option<&'a QueueSettings>,
    requests: HashMap<(Text, Arc<PodSpec>), Resources>,
}

impl<'a> Reception<'a> {
    pub fn new(cluster: &'a Cluster, settings: Option<&'a QueueSettings>) -> Self {
        Self { cluster, settings, requests: HashMap::default() }
    }

    pub fn applicant(&mut self, ledger: &Ledger, workload: &Arc<QueuedWorkload>, queue: NodeIndex) -> Applicant {
        let groups = &ledger.spec(queue).resource_groups;
        let counts_pods = groups.iter().any(|group| group.covered_resources.iter().any(|name| name == "pods"));
        let demand = |pod_set: &PodSet| {
            let count = workload.pods_left(pod_set);
            let mut amounts = self.amounts(workload, pod_set, count);
            amounts.retain(|(resource, amount)| *resource != Resource::Pods && *amount > 0);
            amounts.extend(counts_pods.then(|| (Resource::Pods, scaled(1, count, 1))));
            amounts.sort_by_key(|(resource, _)| fnv_hash(resource.name()));
            Demand { count, amounts }
        };
        let demands = workload.spec.pod_sets.iter().map(demand).collect();
        Applicant { workload: workload.clone(), queue, demands, time: queueing_time(workload) }
    }

    /// Kueue's own sum is preferred, as that has been through all of its settings.
    fn amounts(&mut self, workload: &QueuedWorkload, pod_set: &PodSet, count: usize) -> Vec<(Resource, i64)> {
        if let Some(known) = workload.status.resource_requests.iter().find(|own| own.name == pod_set.name) {
            let amounts = known.resources.iter().map(|(name, quantity)| (resource_named(name), *quantity));
            return amounts.map(|(resource, quantity)| (resource.clone(), resource.amount_of(quantity))).collect();
        }
        let Self { cluster, settings, requests } = self;
        let spec = &pod_set.template.spec;
        let requests = requests.entry((workload.metadata.namespace.clone(), spec.clone())).or_insert_with(|| {
            let pod = cluster.admitted(&Pod { key: workload.metadata.key(), spec: spec.clone(), ..Pod::default() });
            PodResources::incoming(&pod.spec, cluster.features()).requests
        });
        let excluded = settings.iter().flat_map(|own| &own.excluded_prefixes).collect_vec();
        let counted =
            requests.iter().filter(|(own, _)| !excluded.iter().any(|start| own.name().starts_with(start.as_str())));
        counted.map(|(resource, amount)| (resource, scaled(amount, count, 1))).collect()
    }
}

/// Kueue looks at resources in the order of this hash, and that decides which of two obstacles it names.
fn fnv_hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
