//! What a pod needs of its node and no usable node has: a volume within reach, hardware, a label to spread over.

use itertools::Itertools;

use super::labels;
use super::root_cause::{Clause, Cut, Group, Obstacle};
use super::stage::{Likeness, Stage};
use super::stages::{RejectedNode, distinct, names};
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::{Context, Reason};
use crate::model::{ControllerType, Pod, Resource, Text};

/// Each need costs a pass over the nodes, and no sentence can hold more.
const MAX_NEEDS: usize = 8;

/// The pod needs something of its node that no node has, or that only nodes have which its other demands rule out.
pub fn obstacle(
    context: &Context<'_>,
    stage: Stage,
    last: &[RejectedNode<'_>],
    all: &[RejectedNode<'_>],
    cuts: &[Cut],
) -> Option<Obstacle> {
    let needs = distinct(last).flat_map(|judged| judged.at(stage)).unique_by(|reason| Likeness::of(reason));
    let having = |need: &Reason| {
        names(all.iter().filter(|judged| !judged.reasons().any(|reason| Likeness::of(reason) == Likeness::of(need))))
    };
    let needs = needs.take(MAX_NEEDS).map(|need| (need, having(need))).collect_vec();
    if let Some((need, _)) = needs.iter().find(|(_, having)| having.count == 0) {
        let reason = (*need).clone();
        return Some(match need {
            Reason::VolumeElsewhere { .. } | Reason::VolumeInOtherZone { .. } => Obstacle::VolumeStranded(reason),
            Reason::Short { resource, .. } => not_advertised(context.cluster, resource),
            Reason::SpreadLabelMissing(key) => labels::no_topology(context.cluster, key, Stage::Spread),
            _ => Obstacle::Rejected(stage, vec![Group { reason, nodes: names(last), otherwise_fit: 0 }]),
        });
    }
    let earlier = cuts.iter().filter_map(|cut| match &cut.groups.first()?.reason {
        Reason::Label { origin, .. } => Some((labels::clause(context, *origin), cut.left.clone())),
        reason => Some((Clause::Avoiding(reason.clone()), having(reason))),
    });
    let clauses = needs.iter().map(|(need, having)| (Clause::Avoiding((*need).clone()), having.clone()));
    Some(clauses.chain(earlier).collect_vec()).filter(|clauses| clauses.len() > 1).map(Obstacle::Contradiction)
}

/// Vendors label and taint their machines under the resource's own domain or name.
pub fn looks_equipped(node: &NodeInfo, resource: &Resource) -> bool {
    let (domain, name) = domain_and_name(resource.name());
    let hints_at_it =
        |key: &Text| key.contains(domain) || key.contains(name) || (name == "gpu" && key.ends_with("accelerator"));
    node.node.status.allocatable.has(resource.name())
        || node.labels().keys().chain(node.node.spec.taints.iter().map(|taint| &taint.key)).any(hints_at_it)
}

fn domain_and_name(resource: &str) -> (&str, &str) {
    resource.split_once('/').unwrap_or((resource, resource))
}

fn not_advertised(cluster: &Cluster, resource: &Resource) -> Obstacle {
    let (domain, name) = domain_and_name(resource.name());
    let equipped = cluster.nodes_where(|_| true, |node| looks_equipped(node, resource)).collect_vec();
    let vendor = domain.split('.').next().unwrap_or(domain);
    let failing = |pod: &Pod| {
        let trouble = pod.status().unfinished.iter().find(|container| !container.reason.is_empty())?;
        let related = ["plugin", "driver", vendor, name].iter().any(|word| pod.name().contains(word));
        (related && pod.is_managed_by(ControllerType::DaemonSet))
            .then(|| (cluster.workload_of(pod), trouble.reason.clone()))
    };
    let offered = cluster.node_classes().iter().flat_map(|node_class| node_class.example().allocatable.iter());
    let is_similar = |other: &Resource| {
        let (other_domain, other_name) = domain_and_name(other.name());
        other_domain == domain || other_name == name || strsim::osa_distance(other.name(), resource.name()) <= 3
    };
    let scalars = offered.filter(|(other, amount)| matches!(other, Resource::Scalar(_)) && *amount > 0);
    Obstacle::NotAdvertised {
        resource: resource.clone(),
        labelled: equipped.iter().map(|node| node.name()).collect(),
        plugin: equipped.iter().flat_map(|node| node.pod_infos()).find_map(|pod_info| failing(&pod_info.pod)),
        similar: scalars.map(|(other, _)| other).sorted().dedup().filter(is_similar).collect(),
    }
}
