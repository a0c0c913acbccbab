//! Blockages that come from other pods: affinity, anti-affinity, spread, and a rollout in its own way.

use foldhash::HashSet;
use itertools::Itertools;

use super::labels;
use super::root_cause::{Cut, Group, Obstacle};
use super::stage::{Likeness, Stage};
use super::stages::{RejectedNode, distinct, groups};
use crate::cluster::NodeSet;
use crate::engine::{Context, Reason, term_matches};
use crate::model::{Pod, Resources, Text, WorkloadId, WorkloadKind};

const MAX_NAMED_PODS: usize = 3;

/// A Deployment whose new pod waits while its old ones stay.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockedRollout {
    pub workload: WorkloadId,
    pub old_pods: usize,
    /// The stage at which the old pods are in the way.
    pub through: Stage,
    /// If no old pod may leave before a new one is ready: `maxUnavailable` as written, and the replica count.
    pub frozen_by: Option<(Text, usize)>,
    /// Whether its strategy lets old pods go first, so that they may not be in the way for long.
    pub may_yield: bool,
}

pub fn no_neighbour(context: &Context<'_>, reason: &Reason) -> Option<Obstacle> {
    let Reason::NoNeighbour { term, .. } = reason else { return None };
    let Context { cluster, pod, .. } = *context;
    if !cluster.nodes().iter().any(|node| node.labels().has(&term.topology_key)) {
        return Some(labels::no_topology(cluster, &term.topology_key, Stage::Affinity));
    }
    let labelled = || {
        cluster
            .occupied_namespaces()
            .flat_map(|namespace| cluster.placed_pods(namespace, |labels| term.selects(labels)))
    };
    let counts = |other: &Pod| term_matches(cluster, term, pod.namespace(), other);
    let hosts = labelled().filter(|other| counts(other)).filter_map(|other| other.node.as_ref());
    let matching: NodeSet = hosts.unique().collect();
    let nearly = (matching.count == 0).then(|| {
        let unplaced =
            cluster.waiting_pods().find(|other| other.node.is_none() && other.key != pod.key && counts(other));
        unplaced.or_else(|| labelled().min_by_key(|other| &other.key)).cloned()
    });
    Some(Obstacle::NoNeighbour { term: term.clone(), matching, nearly: nearly.flatten() })
}

pub fn repelled(context: &Context<'_>, last: &[RejectedNode<'_>], groups: &[Group]) -> Option<Obstacle> {
    let Context { cluster, pod, .. } = *context;
    let first = &groups.first()?.reason;
    let by = cluster.workload_of(first.blocking_pod()?);
    let alike = distinct(last).filter_map(|judged| match judged.at(Stage::AntiAffinity).next()? {
        reason @ (Reason::Avoids { domain, other, .. } | Reason::RepelledBy { domain, other, .. }) => {
            (Likeness::of(reason) == Likeness::of(first)).then_some((domain, other))
        }
        _ => None,
    });
    let closed = alike.unique_by(|(domain, _)| *domain).collect_vec();
    Some(Obstacle::Repelled {
        groups: groups.to_vec(),
        own_workload: by == cluster.workload_of(pod),
        by,
        domains: closed.len(),
        pods: closed.iter().take(MAX_NAMED_PODS).map(|(_, other)| other.name().clone()).collect(),
    })
}

pub fn skewed(reason: &Reason, all: &[RejectedNode<'_>]) -> Option<Obstacle> {
    let Reason::Skew { counts, .. } = reason else { return None };
    let has_place = |domain: &Text| counts.domains.get(domain).is_some_and(|count| counts.allows(*count, counts.min()));
    let allowed = counts.domains.keys().filter(|domain| has_place(domain)).sorted().cloned().collect();
    let inside = all.iter().filter(|judged| judged.label(&counts.constraint.topology_key).is_some_and(has_place));
    // Nodes that the pod doesn't even select only matter if the domain has no others.
    let closed = inside.max_set_by_key(|judged| judged.first_stage() > Some(Stage::Labels));
    Some(Obstacle::Skewed { counts: counts.clone(), allowed, closed: groups(closed) })
}

pub fn rollout(context: &Context<'_>, stage: Stage, last: &[RejectedNode<'_>], cuts: &[Cut]) -> Option<BlockedRollout> {
    let Context { cluster, pod, .. } = *context;
    let workload = Some(cluster.workload_of(pod)).filter(|workload| workload.kind == WorkloadKind::Deployment)?;
    let is_old = |other: &Pod| other.owner != pod.owner && other.occupied_node().is_some() && !other.is_terminating();
    let old = cluster.pods_of(&workload).filter(|other| is_old(other)).collect_vec();
    let first_old = old.first()?;
    let revision = |pod: &Pod| {
        let set = cluster.objects().replica_sets.get(&pod.key.sibling(&pod.owner.as_ref()?.name))?;
        set.metadata.annotation(|all| &all.revision)?.parse::<u64>().ok()
    };
    if revision(pod).zip(revision(first_old)).is_some_and(|(own, other)| own < other) {
        return None;
    }

    let in_the_way = |reason: &&Reason| match reason {
        Reason::Skew { counts, .. } => {
            counts.constraint.label_selector.as_ref().is_some_and(|selector| selector.matches(&first_old.labels))
        }
        _ => reason.blocking_pod().is_some_and(|other| is_old(other) && cluster.workload_of(other) == workload),
    };
    let at_obstacle = last.iter().flat_map(|judged| judged.at(stage));
    let mut reasons = at_obstacle.chain(cuts.iter().flat_map(|cut| &cut.groups).map(|group| &group.reason));
    let through = reasons.find(in_the_way).map(Stage::of).or_else(|| {
        let hosts: HashSet<_> = old.iter().filter_map(|old| old.node.as_ref()).collect();
        let held = cluster.pod_info(first_old).resources;
        let mut hosting = last.iter().filter(|judged| hosts.contains(judged.node.name()));
        hosting.any(|judged| would_fit_given(judged, &held.requests)).then_some(Stage::Room)
    })?;

    let deployment = cluster.workload(&workload);
    let frozen_by = deployment.filter(|deployment| deployment.rollout_bounds().1 == 0).map(|deployment| {
        let written = deployment.spec.strategy.rolling_update.max_unavailable.non_empty().cloned();
        (written.unwrap_or(Text::constant("25%")), deployment.wanted(&WorkloadKind::Deployment))
    });
    let may_yield = deployment.is_some() && frozen_by.is_none();
    Some(BlockedRollout { old_pods: old.len(), workload: workload.clone(), through, frozen_by, may_yield })
}

fn would_fit_given(judged: &RejectedNode<'_>, released: &Resources) -> bool {
    judged.reasons().all(|reason| match reason {
        Reason::Short { resource, request, free, .. } => free.saturating_add(released.get(resource)) >= *request,
        _ => false,
    })
}
