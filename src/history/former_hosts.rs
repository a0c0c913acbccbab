//! Where a workload's pods have run. A node that took one then, and is gone or unfit now, has changed since.

use std::collections::BTreeMap;

use super::change::{Change, Earlier, NodeChange};
use crate::cluster::Cluster;
use crate::model::{
    Key, Kind, Operator, PLACED_REASON, Pod, REVISION_LABEL, Requirement, Text, Time, WorkloadId, WorkloadKind,
};

/// For a pod that may be gone, going by how controllers name theirs.
pub fn workload_by_name(cluster: &Cluster, pod: &Key) -> WorkloadId {
    if let Some(pod) = cluster.pod(pod) {
        return cluster.workload_of(pod);
    }
    let kinds = [WorkloadKind::ReplicaSet, WorkloadKind::StatefulSet, WorkloadKind::Job, WorkloadKind::DaemonSet];
    let owner = pod.name.rsplit_once('-').and_then(|(start, _)| {
        kinds
            .into_iter()
            .map(|kind| WorkloadId::new(kind, pod.sibling(&start.into())))
            .find(|id| cluster.workload(id).is_some())
    });
    owner.map_or_else(|| WorkloadId::pod(pod), |owner| cluster.parent_of(owner))
}

/// Each node that was given a pod like this one, and the last time that it was. `revised` is when its template was made.
pub fn former_hosts(cluster: &Cluster, pod: &Pod, revised: Option<Time>) -> BTreeMap<Text, Option<Time>> {
    let Some(owner) = pod.controller() else { return BTreeMap::new() };
    let twins =
        cluster.owned_by(&owner).iter().filter(|own| own.labels.get(REVISION_LABEL) == pod.labels.get(REVISION_LABEL));
    let of_pods = twins.filter_map(|own| Some((own.node.clone()?, own.placed.or(own.created))));

    let events = cluster.objects().events.starting_with(owner.key.clone()).filter(|event| {
        let is_twin = event.involved_object.name.rsplit_once('-').is_some_and(|(start, _)| owner.key.name == start);
        // A ReplicaSet has one template for good, and the others don't.
        let is_current = owner.kind == WorkloadKind::ReplicaSet || event.last_seen() > revised;
        event.reason == PLACED_REASON && Kind::Pod.is_named_by(&event.involved_object) && is_twin && is_current
    });
    let of_events =
        events.filter_map(|event| Some((Text::new(event.message.rsplit_once(" to ")?.1), event.last_seen())));
    let mut all = BTreeMap::new();
    for (node, time) in of_pods.chain(of_events) {
        all.entry(node).and_modify(|last: &mut Option<Time>| *last = time.max(*last)).or_insert(time);
    }
    all
}

/// The labels that a node must have, where the pod leaves no choice of key.
pub fn required_labels(pod: &Pod) -> Vec<Requirement> {
    let terms = pod.spec.affinity.node.required.iter().filter(|own| own.terms.len() == 1);
    let of_affinity = terms.flat_map(|own| own.expressions()).filter(|rule| rule.operator == Operator::In).cloned();
    pod.spec.node_selector.requirements().chain(of_affinity).collect()
}

/// The change that explains why a former host no longer meets a rule, as far as can be told.
pub fn lost_label(cluster: &Cluster, node: &Text, rule: &Requirement) -> Option<Change> {
    let labels = cluster.node(node)?.labels();
    let from = Earlier::Was(rule.values.first().filter(|_| !rule.matches(labels))?.clone());
    let change = NodeChange::Labelled { key: rule.key.clone(), from, to: labels.get(&rule.key).cloned() };
    let doubt = (rule.values.len() > 1).then_some("it may have had another value that the pod accepts");
    Some(Change::of_node(node, None, change).doubting(doubt))
}
