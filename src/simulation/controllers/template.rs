//! Pods as their template makes them, and templates as their pods show them.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::Cluster;
use crate::model::{
    Container, ControllerType, Pod, PodSpec, PodTemplate, Quantity, SpreadConstraint, Text, Toleration, Uid, WorkloadId,
};
use crate::simulation::injection::sidecars;
use crate::simulation::mutations::{Mutator, between, mutated_like};

/// Whether the pod looks made from the template, allowing for what admission adds.
pub fn follows(pod: &Pod, template: &PodTemplate) -> bool {
    let own = &pod.spec;
    let wanted = &template.spec;
    let has_vpa = !own.marks.vpa.is_empty();
    let has = |wanted: &Container| {
        let requests = wanted.resources.requests.or(&wanted.resources.limits);
        own.all_containers().find(|own| own.name == wanted.name).is_some_and(|own| {
            let asks_the_same = |(name, amount): (&Text, &Quantity)| {
                own.resources.requests.get(name) == Some(&amount.rounded_to_millis())
            };
            (requests.iter().all(asks_the_same) || has_vpa) && (own.ports.len() == wanted.ports.len())
        })
    };
    let terms = |spec: &PodSpec| {
        let required = spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required);
        required.map(|term| term.topology_key.clone()).collect_vec()
    };
    let spreads = |spec: &PodSpec| {
        let rules = spec.topology_spread_constraints.iter();
        rules.map(|rule| SpreadConstraint { label_selector: None, ..rule.clone() }).collect_vec()
    };
    // A DaemonSet writes its own tolerations, which have no time limit, over those of the template.
    let is_kept = |wanted: &Toleration| {
        let for_good = || Toleration { seconds: None, ..wanted.clone() };
        own.tolerations.contains(wanted)
            || (pod.is_managed_by(ControllerType::DaemonSet) && own.tolerations.contains(&for_good()))
    };
    wanted.all_containers().all(has)
        && pod.labels.contains_all(&template.metadata.labels)
        && own.node_selector.contains_all(&wanted.node_selector)
        && wanted.tolerations.iter().all(is_kept)
        && (pod.is_managed_by(ControllerType::DaemonSet) || own.affinity.node.required == wanted.affinity.node.required)
        && terms(own) == terms(wanted)
        && spreads(own) == spreads(wanted)
        && own.scheduler() == wanted.scheduler()
}

/// The pod that the API server would store for a template.
pub fn from_template(cluster: &Cluster, id: &WorkloadId, template: &PodTemplate) -> Pod {
    cluster.admitted(&Pod {
        key: id.key.clone(),
        labels: template.metadata.labels.clone(),
        owner: Some(Arc::new(id.as_owner())),
        spec: template.spec.clone(),
        ..Pod::default()
    })
}

/// The same, with the sidecars that a pod of an earlier template was given, or else those of its neighbours.
pub fn from_template_like(cluster: &Cluster, id: &WorkloadId, template: &PodTemplate, old: Option<&Arc<Pod>>) -> Pod {
    let injected = match old {
        Some(old) => {
            between(cluster, old, template).into_iter().filter(|own| matches!(own.by, Mutator::Injector(_))).collect()
        }
        None => sidecars(cluster, &id.key.namespace, template),
    };
    mutated_like(cluster, from_template(cluster, id, template), &injected)
}

/// A pod without what was its own.
pub fn as_model(pod: &Pod) -> Pod {
    Pod { uid: Uid::default(), created: None, status: None, ..pod.unplaced() }
}

pub fn same_set(a: &Pod, b: &Pod) -> bool {
    a.owner.as_ref().map(|owner| &owner.name) == b.owner.as_ref().map(|owner| &owner.name)
}
