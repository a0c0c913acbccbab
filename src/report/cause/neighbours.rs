//! Words for affinity, anti-affinity, spread and rollouts.

use super::storage::PinnedDisk;
use super::{Wording, scope, taints};
use crate::cluster::NodeSet;
use crate::diagnosis::{BlockedRollout, Group, Obstacle, Stage};
use crate::engine::{Reason, SpreadCounts};
use crate::model::{Pod, PodTerm, Text, WorkloadId};
use crate::report::reasons::{domain_counts, selection};
use crate::words::{self, agree, count, domain, nodes};

pub fn no_neighbour(term: &PodTerm, matching: &NodeSet, nearly: Option<&Pod>) -> Wording {
    if term.label_selector.is_none() {
        return Wording::plain("its pod affinity has no labelSelector").then("Such a term matches no pod, so no node.");
    }
    let (wanted, unit) = (selection(term), domain(&term.topology_key));
    let rule = format!("Its pod affinity requires a pod with {wanted} on the same {unit}");
    if matching.count > 0 {
        return Wording::new(
            format!("can't get near a pod with {wanted}"),
            format!(
                "{rule}. Such pods run only on {}, and it can use no node that counts as near them.",
                nodes(matching)
            ),
        );
    }
    let is_local = term.namespaces.is_empty() && term.namespace_selector.is_none();
    let searched = if is_local { "its own namespace" } else { "the namespaces that it names" };
    match nearly {
        Some(other) if other.node.is_none() => Wording::new(
            format!("waits for {}, which is Pending too", other.name()),
            format!("{rule}. {} is such a pod, but has no node yet itself.", other.key),
        ),
        Some(other) => Wording::new(
            "its pod affinity looks in the wrong namespace",
            format!("{rule}, and only looks in {searched}. Such pods run elsewhere, as {} does.", other.key),
        ),
        None => Wording::new(
            format!("no pod with {wanted} to run beside"),
            format!("{rule}, but no such pod is placed in {searched}."),
        ),
    }
}

/// `pods` are the first few of those that close the first group's `domains`.
pub fn repelled(groups: &[Group], by: &WorkloadId, own_workload: bool, domains: usize, pods: &[Text]) -> Wording {
    let Some((Group { reason: reason @ (Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. }), .. }, others)) =
        groups.split_first()
    else {
        return Wording::plain("anti-affinity rules out every node");
    };
    let (selector, unit) = (selection(term), domain(&term.topology_key));
    let each = match (domains, others) {
        (1, []) => format!("the only {unit} it can use has"),
        (_, []) => format!("each of the {} it can use has", count(domains, unit)),
        _ => format!("{} that it could use {}", count(domains, unit), agree(domains, "has", "have")),
    };
    let examples =
        if pods.len() == domains { words::list(pods) } else { format!("such as {}", words::list(pods.first())) };
    let wording = match reason {
        _ if own_workload => Wording::new(
            match domains {
                1 => format!("one replica per {unit}, and only one {unit}"),
                2 => format!("one replica per {unit}, and both have one"),
                _ => format!("one replica per {unit}, and all {domains} have one"),
            },
            format!("Required anti-affinity to {selector} allows one such pod per {unit}, and {each} one already."),
        ),
        Reason::Avoids { .. } => Wording::new(
            format!("its anti-affinity to {} leaves no {unit}", by.local_name()),
            format!(
                "Its anti-affinity keeps it off any {unit} with a pod that has {selector}, and {each} one ({examples})."
            ),
        ),
        _ => Wording::new(
            format!("repelled by the anti-affinity of {}", by.local_name()),
            format!(
                "The rule to blame is in {} {}: it allows no other pod with {selector} on the same {unit}, and this \
                 pod matches that. {} one of its pods ({examples}).",
                by.kind,
                by.key,
                super::capitalised(&each),
            ),
        ),
    };
    wording.then_some((!others.is_empty()).then(|| format!("Besides, {}.", scope::groups(others))))
}

/// The start of a sentence.
pub fn spread(counts: &SpreadCounts) -> String {
    let rule = &counts.constraint;
    format!(
        "Its spread over {}s (maxSkew {}) counts {}",
        domain(&rule.topology_key),
        rule.max_skew,
        domain_counts(counts)
    )
}

pub fn skewed(counts: &SpreadCounts, allowed: &[Text], closed: &[Group]) -> Wording {
    let rule = &counts.constraint;
    let (start, unit) = (spread(counts), domain(&rule.topology_key));
    let Some(lead) = taints::most_telling(closed) else { return nowhere(counts) };
    let places = words::some(allowed, 2);
    let headline = match (taints::short_state(&lead.reason), PinnedDisk::of(&lead.reason)) {
        (Some(state), _) => format!("spread allows only {places}: {state}"),
        (_, Some(_)) => format!("its spread rules out its disk's {unit}"),
        _ => format!("spread allows only {places}, which it can't use"),
    };
    let is_closed_by = |stage| closed.iter().any(|group| Stage::of(&group.reason) == stage);
    let policy = if is_closed_by(Stage::Closed) && !rule.honors_taints() {
        Some("Such nodes still count, because nodeTaintsPolicy defaults to Ignore.")
    } else {
        (is_closed_by(Stage::Labels) && !rule.honors_affinity())
            .then_some("Such nodes still count, because nodeAffinityPolicy is Ignore.")
    };
    let others = counts.domains.values().filter(|count| !counts.allows(**count, counts.min()));
    let skew = others.min().map_or(0, |count| count + counts.own - counts.min());
    let there = scope::groups(closed);
    Wording::new(
        headline,
        format!(
            "{start}, so only {places} may take the pod: any other {unit} makes the skew {skew} or more. There, {there}."
        ),
    )
    .then_some(policy)
}

fn nowhere(counts: &SpreadCounts) -> Wording {
    let rule = &counts.constraint;
    let (start, unit, found) = (spread(counts), domain(&rule.topology_key), counts.domains.len());
    match rule.min_domains.filter(|_| counts.lacks_domains()) {
        Some(least) => Wording::new(
            format!("spread needs {least} {unit}s (minDomains), has {found}"),
            format!(
                "{start}. With minDomains {least} and only {}, skew is measured from zero, so no {unit} may hold more \
                 than {}.",
                count(found, unit),
                rule.max_skew
            ),
        ),
        None => Wording::new(
            format!("its spread allows no {unit}"),
            format!("{start}, and one more pod anywhere would exceed the skew."),
        ),
    }
}

pub fn rollout(rollout: &BlockedRollout, obstacle: &Obstacle) -> Wording {
    let is_port = matches!(obstacle, Obstacle::Rejected(_, groups)
        if groups.iter().any(|group| matches!(group.reason, Reason::PortTaken { .. })));
    let (what, role) = match rollout.through {
        Stage::AntiAffinity => ("its own anti-affinity", "In its way is"),
        Stage::Spread => ("its spread over old pods", "The spread counts"),
        Stage::Room => ("the room its old pods hold", "The room it needs is held by"),
        _ if is_port => ("its own host port", "In its way is"),
        Stage::Pod => ("its own claim", "In its way is"),
        _ => ("its own old pods", "In its way is"),
    };
    let (pods, workload) = (count(rollout.old_pods, "pod"), rollout.workload.local_name());
    let frozen = rollout.frozen_by.as_ref().map(|(bound, replicas)| {
        let is_rounded = bound.ends_with('%') && *bound != "0%";
        let zero = if is_rounded { format!("of {bound} rounds down to 0 of {replicas}") } else { "is 0".to_owned() };
        format!(", whose maxUnavailable {zero}, so no old pod leaves before a new one is ready")
    });
    Wording::new(
        format!("rollout blocked by {what}"),
        format!("{role} the old revision ({pods}) of {workload}{}.", frozen.unwrap_or_default()),
    )
}
