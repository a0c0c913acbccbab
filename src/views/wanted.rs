//! What is worth fetching beyond the kinds that are listed whole: the custom resources and usage that fixes rest on.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::capacity::MEASURED;
use crate::addons::owners::{Chain, scaled_object_of};
use crate::addons::{queue_objects, registrations, vpa};
use crate::cluster::{Cluster, NodeInfo, PodInfo};
use crate::fixes::sizing::can_be_trimmed;
use crate::model::{CUSTOM_WORKLOADS, Key, Kind, Pod, Reference, Resource, Text, WorkloadId, is_built_in_group};
use crate::simulation::mutations::{Field, mutations_of};

/// Beyond this many waiting workloads, nobody reads each one's fixes.
const MAX_WORKLOADS: usize = 100;
const MAX_NAMESPACES: usize = 10;
/// For each resource, the workloads whose idle requests are looked at.
const MAX_NEIGHBOURS: usize = 4;
const PODS_PER_WORKLOAD: usize = 3;

/// Which custom resources with pod templates are fetched whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workloads {
    None,
    /// The kinds that have pods.
    InUse,
    All,
}

/// One waiting pod for each workload that has any, the highest priorities first.
fn examples(cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, &Arc<Pod>)> {
    let of_owners = cluster.waiting_pods().dedup_by(|a, b| a.owner.is_some() && a.owner == b.owner);
    let examples = of_owners.map(|pod| (cluster.workload_of(pod), pod)).unique_by(|(id, _)| id.clone());
    examples.k_largest_by_key(MAX_WORKLOADS, |(id, pod)| (!id.is_pod(), pod.priority()))
}

/// An empty name stands for all in the namespace, and an empty namespace for any. Each that is found may lead to more.
pub fn custom_resources(cluster: &Cluster, workloads: Workloads) -> BTreeSet<Reference> {
    let mut all = BTreeSet::new();
    let uncreated = cluster.missing_pods().into_iter().take(MAX_WORKLOADS);
    let mut objects = uncreated.map(|missing| cluster.reference_to(&missing.workload)).collect_vec();
    for (id, pod) in examples(cluster) {
        objects.extend(changeable(cluster, &id, pod));
        let has_set_amounts =
            mutations_of(cluster, pod).iter().any(|mutation| matches!(mutation.field, Field::Amount(_)));
        if has_set_amounts || !pod.spec.marks.vpa.is_empty() {
            all.insert(vpa::reference(pod, &"".into()));
            objects.extend(vpa::name_for(cluster, pod).map(|name| vpa::reference(pod, &name)));
        }
    }
    let waiting = registrations(cluster).into_iter().filter(|own| !own.has_started).take(MAX_WORKLOADS);
    objects.extend(waiting.map(|own| cluster.reference_to(&own.job)));
    objects.extend(queue_objects(cluster));
    for pool in cluster.objects().node_pools.iter() {
        all.insert(pool.node_class());
        objects.push(Kind::NodePool.reference(&pool.metadata.key()));
    }
    all.extend(objects.into_iter().unique().flat_map(|object| Chain::to_be_read(cluster, object)));
    all.extend(whole_kinds(cluster, workloads));
    // Whoever has the usage of all pods is after their waste, where a recommendation comes first.
    all.extend(
        (workloads == Workloads::All || cluster.objects().pod_metrics.len() * 2 > cluster.objects().pods.len())
            .then(vpa::all),
    );
    all.retain(|reference| !is_built_in_group(reference.group()) && Kind::named_by(reference).is_none());
    all
}

/// The objects that a fix for the pod may change.
fn changeable(cluster: &Cluster, id: &WorkloadId, pod: &Pod) -> Vec<Reference> {
    let objects = cluster.objects();
    let lender = cluster.workload(id).and_then(|workload| workload.template_lender());
    let mut all = [id].into_iter().chain(&lender).map(|id| cluster.reference_to(id)).collect_vec();
    if let Some(hpa) = cluster.hpa_of(id) {
        all.push(scaled_object_of(hpa).map_or_else(|| Kind::Hpa.reference(&hpa.metadata.key()), |(scaler, _)| scaler));
    }
    all.extend(pod.claims().map(|claim| Kind::Pvc.reference(&claim)));
    if pod.claims().next().is_some() {
        all.extend(objects.storage_classes.iter().map(|class| Kind::StorageClass.reference(&class.metadata.key())));
    }
    let ranges = objects.limit_ranges.in_namespace(pod.namespace());
    all.extend(ranges.map(|range| Kind::LimitRange.reference(&range.metadata.key())));
    all.push(Kind::RuntimeClass.reference(&Key::global(&pod.spec.runtime_class_name)));
    all.push(Kind::Namespace.reference(&Key::global(pod.namespace())));
    all
}

fn whole_kinds(cluster: &Cluster, workloads: Workloads) -> Vec<Reference> {
    let kinds = match workloads {
        Workloads::None => Vec::new(),
        Workloads::All => CUSTOM_WORKLOADS.iter().collect(),
        Workloads::InUse => {
            let of_owner = |id: &WorkloadId| {
                let above = cluster.owners_above(id).map(|owner| WorkloadId::of_owner(&id.key.namespace, &owner));
                id.kind.custom().into_iter().chain(above.filter_map(|owner| owner.kind.custom())).collect_vec()
            };
            cluster.owners().flat_map(|(id, _)| of_owner(id)).collect()
        }
    };
    kinds.into_iter().map(|kind| Reference::new(&format!("{}/", kind.group), kind.kind, &Key::default())).collect()
}

/// A few running pods of each workload that has others waiting for a node, and of those that ask for most.
pub fn usage(cluster: &Cluster) -> Vec<Key> {
    let running = |id: WorkloadId| {
        cluster.pods_of(&id).filter(|pod| pod.ready).take(PODS_PER_WORKLOAD).map(|pod| pod.key.clone()).collect_vec()
    };
    let mut all = examples(cluster).filter(|(_, pod)| pod.node.is_none()).map(|(id, _)| id).collect_vec();
    if !all.is_empty() {
        all.extend(MEASURED.iter().flat_map(|resource| largest(cluster, resource)));
    }
    all.into_iter().unique().flat_map(running).sorted().collect()
}

fn largest(cluster: &Cluster, resource: &Resource) -> Vec<WorkloadId> {
    let request = |info: &&PodInfo| info.resources.requests.get(resource);
    let of_node = |node: &'_ Arc<NodeInfo>| {
        let own = node.pod_infos().iter().filter(|info| can_be_trimmed(&info.pod)).max_by_key(request)?;
        Some((Reverse(request(&own)), cluster.workload_of(&own.pod)))
    };
    cluster.nodes().iter().filter_map(of_node).sorted().map(|(_, id)| id).unique().take(MAX_NEIGHBOURS).collect()
}

/// The namespaces in which it matters where pods have run before.
pub fn placements(cluster: &Cluster) -> BTreeSet<Text> {
    let unplaced = examples(cluster).filter(|(id, pod)| pod.node.is_none() && !id.is_pod());
    unplaced.map(|(id, _)| id.key.namespace).unique().take(MAX_NAMESPACES).collect()
}
