//! Blockages that come from other pods: affinity, anti-affinity, spread, and a rollout in its own way.

use itertools::Itertools;

use super::funnel::{Judged, groups};
use super::{Cut, Group, Obstacle, Stage};
use crate::engine::{Context, Reason, term_matches};
use crate::model::{Pod, Resources, Text, WorkloadId};

/// A Deployment whose new pod waits while its old ones stay.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rollout {
    pub workload: WorkloadId,
    pub old_pods: usize,
    /// The stage at which the old pods are in the way.
    pub through: Stage,
    /// If no old pod may leave before a new one is ready: `maxUnavailable` as written, and the replica count.
    pub frozen_by: Option<(Text, usize)>,
}

pub(super) fn no_neighbour(context: &Context<'_>, reason: &Reason) -> Option<Obstacle> {
    let Reason::NoNeighbour { term, .. } = reason else { return None };
    let Context { cluster, pod, .. } = *context;
    let selected = cluster
        .occupied_namespaces()
        .flat_map(|namespace| cluster.placed_pods(namespace, |labels| term.selects(labels)));
    let matching = selected
        .filter(|other| term_matches(cluster, term, pod.namespace(), other))
        .filter_map(|other| other.node.as_ref());
    Some(Obstacle::NoNeighbour { term: term.clone(), matching: matching.unique().collect() })
}

pub(super) fn repelled(context: &Context<'_>, last: &[Judged<'_>], groups: &[Group]) -> Option<Obstacle> {
    let Context { cluster, pod, .. } = *context;
    let (Reason::Avoids { term, other, .. } | Reason::RepelledBy { term, other, .. }) = &groups.first()?.reason else {
        return None;
    };
    let by = cluster.workload_of(other);
    let domains = last.iter().filter_map(|judged| judged.node.labels().get(&term.topology_key)).unique().count();
    Some(Obstacle::Repelled { groups: groups.to_vec(), own_workload: by == cluster.workload_of(pod), by, domains })
}

pub(super) fn skewed(reason: &Reason, all: &[Judged<'_>]) -> Option<Obstacle> {
    let Reason::Skew { counts, .. } = reason else { return None };
    let has_place = |domain: &Text| counts.domains.get(domain).is_some_and(|count| counts.allows(*count, counts.min()));
    let allowed = counts.domains.keys().filter(|domain| has_place(domain)).sorted().cloned().collect();
    let inside =
        all.iter().filter(|judged| judged.node.labels().get(&counts.constraint.topology_key).is_some_and(has_place));
    Some(Obstacle::Skewed { counts: counts.clone(), allowed, closed: groups(inside) })
}

pub(super) fn rollout(context: &Context<'_>, stage: Stage, last: &[Judged<'_>], cuts: &[Cut]) -> Option<Rollout> {
    let Context { cluster, pod, .. } = *context;
    let workload = Some(cluster.workload_of(pod)).filter(|workload| workload.kind == "Deployment")?;
    let is_old = |other: &Pod| {
        other.owner != pod.owner
            && other.namespace() == pod.namespace()
            && !other.is_terminating()
            && cluster.workload_of(other) == workload
    };
    let old = cluster.pods_of(&workload).filter(|other| other.occupied_node().is_some() && is_old(other)).collect_vec();
    let first_old = old.first()?;

    let in_the_way = |reason: &Reason| match reason {
        Reason::Skew { counts, .. } => {
            counts.constraint.label_selector.as_ref().is_some_and(|selector| selector.matches(&first_old.labels))
        }
        _ => reason.blocker().is_some_and(|other| is_old(other)),
    };
    let makes_room = |judged: &Judged<'_>| {
        let frees = |held: &Resources| {
            judged.reasons().all(|reason| matches!(reason, Reason::Short { resource, request, free, .. } if free.saturating_add(held.get(resource)) >= *request))
        };
        judged
            .node
            .residents()
            .iter()
            .any(|resident| resident.pod.owner == first_old.owner && frees(&resident.demand.requests))
    };
    let reasons = last
        .iter()
        .flat_map(|judged| judged.at(stage))
        .chain(cuts.iter().flat_map(|cut| &cut.groups).map(|group| &group.reason));
    let through = reasons.filter(|reason| in_the_way(reason)).map(Stage::of).next();
    let through = through.or_else(|| last.iter().any(makes_room).then_some(Stage::Room))?;

    let deployment = cluster.workload(&workload).filter(|deployment| deployment.rollout_bounds().1 == 0);
    let frozen_by = deployment.map(|deployment| {
        let written = deployment.spec.strategy.rolling_update.max_unavailable.non_empty().cloned();
        (written.unwrap_or(Text::constant("25%")), deployment.wanted("Deployment"))
    });
    Some(Rollout { old_pods: old.len(), workload: workload.clone(), through, frozen_by })
}
