//! Where a workload's pods have run. A node that took one then, and is gone or unfit now, has changed since.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::change::{Change, Earlier, NodeChange};
use crate::cluster::Cluster;
use crate::model::{
    Event, Key, NodeSelector, Operator, PLACED_REASON, Pod, PodSpec, Requirement, Text, Time, WorkloadId, WorkloadKind,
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

/// Each node that was given a pod which selects nodes as this one does. `revised` is when its template was made.
pub fn former_hosts(cluster: &Cluster, pod: &Pod, revised: Option<Time>) -> BTreeSet<Text> {
    fn selection(spec: &PodSpec) -> impl PartialEq {
        (&spec.node_selector, &spec.affinity.node.required)
    }
    let (Some(owner), workload) = (pod.controller(), cluster.workload_of(pod)) else { return BTreeSet::new() };
    let twins = cluster.pods_of(&workload).filter(|own| selection(&own.spec) == selection(&pod.spec));
    let of_pods = twins.filter_map(|own| own.node.clone());

    // A ReplicaSet has one template for good, and the other controllers don't.
    let template_of =
        |name: &str| Some(&*cluster.objects().replica_sets.get(&pod.key.sibling(&name.into()))?.spec.template.spec);
    let is_twin = |event: &&Arc<Event>| {
        let Some((maker, _)) = event.involved_object.name.rsplit_once('-') else { return false };
        match template_of(maker).zip(template_of(&owner.key.name)) {
            Some((its, own)) => {
                selection(its) == selection(own) && workload_by_name(cluster, &event.involved_object.key()) == workload
            }
            None => owner.key.name == maker && event.last_seen() > revised,
        }
    };
    let events = cluster.objects().events.starting_with(workload.key.clone());
    let placements = events.filter(|event| event.reason == PLACED_REASON).filter(is_twin);
    of_pods.chain(placements.filter_map(|event| Some(Text::new(event.message.rsplit_once(" to ")?.1)))).collect()
}

/// The labels that a node must have, where the pod leaves no choice of key.
pub fn required_labels(pod: &Pod) -> Vec<Requirement> {
    let terms = pod.spec.affinity.node.required.iter().filter(|own| own.terms.len() == 1);
    let of_affinity = terms.flat_map(NodeSelector::expressions).filter(|rule| rule.operator == Operator::In).cloned();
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
