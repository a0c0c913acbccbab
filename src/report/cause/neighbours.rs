//! Words for affinity, anti-affinity, spread and rollouts.

use itertools::Itertools;

use super::{Wording, scope};
use crate::analysis::NodeSet;
use crate::analysis::diagnosis::{Group, Rollout, Stage};
use crate::engine::{Reason, SpreadCounts};
use crate::model::{PodTerm, Text, WorkloadId};
use crate::report::reasons::{domain_counts, selection};
use crate::report::words::{self, agree, count, domain, nodes};

pub fn no_neighbour(term: &PodTerm, matching: &NodeSet) -> Wording {
    let (wanted, unit) = (selection(term), domain(&term.topology_key));
    let rule = format!("Its pod affinity requires a pod with {wanted} on the same {unit}");
    if matching.count > 0 {
        return Wording::new(
            format!("must run near {wanted}, where it can't"),
            format!(
                "{rule}. Such pods run only on {}, and the pod can use no node that counts as the same {unit}.",
                nodes(matching)
            ),
        );
    }
    let searched = if term.namespaces.is_empty() && term.namespace_selector.is_none() {
        "its own namespace"
    } else {
        "the term's namespaces"
    };
    Wording::new(
        format!("must run near {wanted}, but no such pod runs"),
        format!("{rule}, but no such pod is placed in {searched}."),
    )
}

pub fn repelled(groups: &[Group], by: &WorkloadId, own_workload: bool, domains: usize) -> Wording {
    let Some(Group {
        reason: reason @ (Reason::Avoids { term, other, .. } | Reason::RepelledBy { term, other, .. }),
        ..
    }) = groups.first()
    else {
        return Wording::plain("anti-affinity rules out every node".to_owned());
    };
    let (selector, unit) = (selection(term), domain(&term.topology_key));
    let each = if domains == 1 {
        format!("the only {unit} it could use")
    } else {
        format!("each of the {} it could use", count(domains, unit))
    };
    let wording = match reason {
        _ if own_workload => Wording::new(
            format!(
                "one replica per {unit}, and {} taken",
                if domains == 1 { "the only one is".to_owned() } else { format!("all {domains} are") }
            ),
            format!("Required anti-affinity on {selector} allows one such pod per {unit}, and {each} already has one."),
        ),
        Reason::Avoids { .. } => Wording::new(
            format!("must avoid {}, which is on every {unit}", by.local_name()),
            format!(
                "Its anti-affinity keeps it off any {unit} with a pod that has {selector}, and {each} has one, such as {}.",
                other.key
            ),
        ),
        _ => Wording::new(
            format!("repelled by the anti-affinity of {}", by.local_name()),
            format!(
                "The rule to blame is not its own but that of {} {}: its pods, such as {}, require {unit} anti-affinity to {selector}, this pod's labels match that too, and {each} has one of them.",
                by.kind,
                by.key,
                other.name()
            ),
        ),
    };
    wording.then(if groups.len() > 1 { words::sentence(&scope::groups(&groups[1..])) } else { String::new() })
}

pub fn skewed(counts: &SpreadCounts, allowed: &[Text], closed: &[Group]) -> Wording {
    let rule = &counts.constraint;
    let unit = domain(&rule.topology_key);
    let start = format!("Its {unit} spread (maxSkew {}) counts {}", rule.max_skew, domain_counts(counts));
    if allowed.is_empty() {
        let (least, found) = (rule.min_domains.unwrap_or(1), count(counts.domains.len(), unit));
        return if counts.lacks_domains() {
            Wording::new(
                format!("spread needs {least} {unit}s (minDomains), but finds {}", counts.domains.len()),
                format!(
                    "{start}. With minDomains {least} and only {found}, skew is measured from zero, so no {unit} may hold more than {}.",
                    rule.max_skew
                ),
            )
        } else {
            Wording::new(
                format!("its {unit} spread allows no {unit}"),
                format!("{start}, and one more pod anywhere would exceed the skew."),
            )
        };
    }
    let places = words::some(allowed, 2);
    let state = closed.iter().map(|group| scope::closed_state(&group.reason)).collect::<Option<Vec<_>>>();
    let headline = match state.as_deref() {
        Some([state]) => format!("spread allows only {places}, which {} {state}", agree(allowed.len(), "is", "are")),
        _ => format!("spread allows only {places}, which it can't use"),
    };
    let policy = if closed.iter().any(|group| Stage::of(&group.reason) == Stage::Closed) && !rule.honors_taints() {
        format!("That {unit} still counts because nodeTaintsPolicy defaults to Ignore.")
    } else if closed.iter().any(|group| Stage::of(&group.reason) == Stage::Labels) && !rule.honors_affinity() {
        format!("That {unit} still counts because nodeAffinityPolicy is Ignore.")
    } else {
        String::new()
    };
    let there = closed.iter().map(|group| scope::groups(std::slice::from_ref(group))).take(3).join("; ");
    Wording::new(
        headline,
        format!(
            "{start}, so only {places} may take the pod; anywhere else the skew would exceed {}. There, {there}.",
            rule.max_skew
        ),
    )
    .then(policy)
}

pub fn rollout(rollout: &Rollout) -> Wording {
    let (what, how) = match rollout.through {
        Stage::AntiAffinity => ("its own anti-affinity", "Those pods are"),
        Stage::Spread => ("a spread that counts its old pods", "The spread counts"),
        Stage::Room => ("the room that its old pods hold", "The room it needs is held by"),
        _ => ("what its old pods hold", "In its way are"),
    };
    let old = format!(
        "{how} the {} of the old revision of {}",
        count(rollout.old_pods, "pod"),
        rollout.workload.local_name()
    );
    let frozen = rollout.frozen_by.as_ref().map(|(bound, replicas)| {
        let rounding = if bound.ends_with('%') && *bound != "0%" {
            format!("of {bound} rounds down to 0 of {replicas}")
        } else {
            "is 0".to_owned()
        };
        format!(", and its maxUnavailable {rounding}, so no old pod leaves before a new one is ready")
    });
    Wording::new(format!("rollout blocked by {what}"), format!("{old}{}.", frozen.unwrap_or_default()))
}
