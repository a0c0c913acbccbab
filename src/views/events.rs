//! The events about an object, and about the objects that its wait may be told on.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::Cluster;
use crate::model::{Event, Key, Kind, OrderedBy, Pod, Reference, Text, WorkloadId};

/// Replicas tell the same story.
const MAX_PODS: usize = 5;

pub fn of_node(cluster: &Cluster, name: &Text) -> Vec<Arc<Event>> {
    newest_first(cluster, [Kind::Node.reference(&Key::global(name))])
}

/// With those of its PVCs and its controllers.
pub fn of_pod(cluster: &Cluster, pod: &Pod) -> Vec<Arc<Event>> {
    newest_first(cluster, around_pod(cluster, pod).chain(around_workload(cluster, &cluster.workload_of(pod))))
}

/// With those of a few of its pods, the waiting ones first.
pub fn of_workload(cluster: &Cluster, id: &WorkloadId) -> Vec<Arc<Event>> {
    let pods = cluster.pods_of(id).k_smallest_by_key(MAX_PODS, |pod| (!pod.is_waiting(), &pod.key));
    let refused = cluster.missing_pods().into_iter().filter(|missing| missing.workload == *id);
    let controllers = refused.map(|missing| cluster.reference_to(&missing.controller));
    let of_pods = pods.flat_map(|pod| around_pod(cluster, pod));
    newest_first(cluster, of_pods.chain(controllers).chain(around_workload(cluster, id)))
}

fn around_pod(cluster: &Cluster, pod: &Pod) -> impl Iterator<Item = Reference> + use<> {
    let claims = pod.claims().map(|claim| Kind::Pvc.reference(&claim)).collect_vec();
    let controller = pod.controller().map(|id| cluster.reference_to(&id));
    [Kind::Pod.reference(&pod.key)].into_iter().chain(claims).chain(controller)
}

fn around_workload(cluster: &Cluster, id: &WorkloadId) -> impl Iterator<Item = Reference> + use<> {
    let hpa = cluster.hpa_of(id).map(|hpa| Kind::Hpa.reference(&id.key.sibling(&hpa.metadata.name)));
    [cluster.reference_to(id)].into_iter().chain(hpa)
}

fn newest_first(cluster: &Cluster, objects: impl IntoIterator<Item = Reference>) -> Vec<Arc<Event>> {
    let objects = objects.into_iter().map(|object| (object.key(), object.kind)).unique().collect_vec();
    let events = objects.iter().flat_map(|(key, kind)| {
        cluster.events_named(key).iter().filter(move |event| event.involved_object.kind == *kind)
    });
    events.cloned().ordered_by(|event| Reverse(event.last_seen())).collect()
}
