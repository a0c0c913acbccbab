//! Which pods a Workload stands for.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::addons::queueing::job_of;
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::QueuedWorkload;
use crate::model::{Key, Kind, Labels, Pod, Reference, Text, WorkloadId};

const GROUP_LABEL: &str = "kueue.x-k8s.io/pod-group-name";

pub fn reference(workload: &QueuedWorkload) -> Reference {
    Kind::QueuedWorkload.reference(&workload.metadata.key())
}

/// For a single pod, that pod.
pub fn owner(workload: &QueuedWorkload) -> Option<WorkloadId> {
    let id = WorkloadId::of_owner(&workload.metadata.namespace, workload.metadata.owner()?);
    Some(if id.kind.is_owning_pod() { WorkloadId::pod(&id.key) } else { id })
}

pub fn job(cluster: &Cluster, workload: &QueuedWorkload) -> WorkloadId {
    let pods = if workload.metadata.owner().is_some() { Vec::new() } else { all(cluster, workload) };
    job_of(cluster, &reference(workload), workload.metadata.owner(), pods.iter())
}

/// Those that are neither finished nor terminating.
pub fn all(cluster: &Cluster, workload: &QueuedWorkload) -> Vec<Arc<Pod>> {
    let name = &workload.metadata.name;
    let is_other = |pod: &Pod| pod.labels.get(GROUP_LABEL).is_some_and(|group| group != name);
    let mut pods = match owner(workload) {
        Some(id) if id.kind.custom().is_none() => cluster.pods_of(&id).cloned().collect_vec(),
        Some(id) => {
            let makers = cluster.parts_of(&id).into_iter().chain([id]);
            makers.flat_map(|maker| cluster.pods_of(&maker).cloned().collect_vec()).collect()
        }
        None => {
            let namespace = &workload.metadata.namespace;
            let selector = Labels::from_iter([(Text::constant(GROUP_LABEL), name.clone())]).into();
            let placed = cluster.placed().selected(namespace, &selector);
            let unplaced = cluster.waiting_pods().filter(|pod| pod.node.is_none() && pod.namespace() == namespace);
            placed.chain(unplaced.filter(|pod| pod.labels.has(GROUP_LABEL))).cloned().collect()
        }
    };
    pods.retain(|pod| !pod.is_finished() && !pod.is_terminating() && !is_other(pod));
    pods
}

/// The pods without a node, by their Workloads.
pub fn unplaced(cluster: &Cluster) -> HashMap<Key, Vec<Arc<Pod>>> {
    let mut by_workload = HashMap::<Key, Vec<Arc<Pod>>>::default();
    if cluster.unplaced_count() == 0 {
        return by_workload;
    }
    let workloads = cluster.objects().queued_workloads.iter();
    let by_owner: HashMap<WorkloadId, &Text> =
        workloads.filter_map(|workload| Some((owner(workload)?, &workload.metadata.name))).collect();
    let by_ancestor = |pod: &Pod| {
        let own = cluster.workload_of(pod);
        let above = cluster.owners_above(&own).map(|owner| WorkloadId::of_owner(pod.namespace(), &owner));
        [WorkloadId::pod(&pod.key), own].into_iter().chain(above).find_map(|id| by_owner.get(&id).copied())
    };
    for pod in cluster.waiting_pods().filter(|pod| pod.node.is_none()) {
        if let Some(name) = pod.labels.get(GROUP_LABEL).or_else(|| by_ancestor(pod)) {
            by_workload.entry(pod.key.sibling(name)).or_default().push(pod.clone());
        }
    }
    by_workload
}
