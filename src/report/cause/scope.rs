//! Words for what narrows a pod down to some nodes, and for the nodes that fell away.

use itertools::Itertools;

use super::blockage::short_rule;
use crate::analysis::diagnosis::{Cut, Group, Stage};
use crate::engine::Reason;
use crate::model::{NAME_FIELD, Operator, Pod, Resource};
use crate::report::reasons::{self, brief};
use crate::report::words::{self, agree, nodes};

const MOST_GROUPS: usize = 3;

/// The chain from a claim to its disk as a clause, and the disk's place alone.
pub fn binding(reason: &Reason) -> (String, String) {
    match reason {
        Reason::VolumeElsewhere { claim, volume } => {
            let place = reasons::place(volume);
            let disk = if place.starts_with("on ") { "a local volume" } else { "a disk" };
            (format!("Claim {claim} is bound to {disk} {place}"), place)
        }
        Reason::VolumeInOtherZone { claim, zones, .. } => {
            let place = format!("in {}", zones.replace("__", " or "));
            (format!("Claim {claim} is bound to a disk {place}"), place)
        }
        _ => ("Its volumes are only available on some nodes".to_owned(), "elsewhere".to_owned()),
    }
}

fn is_pin(reason: &Reason) -> bool {
    matches!(reason, Reason::Label { rule, .. } if rule.key == NAME_FIELD && rule.operator == Operator::In)
}

/// For a stage that says where the pod must be.
pub fn narrowing(cut: &Cut, pod: &Pod) -> Option<String> {
    let (reason, left) = (&cut.groups.first()?.reason, nodes(&cut.left));
    Some(match (cut.stage, reason) {
        (Stage::Labels, _) if cut.groups.iter().any(|group| is_pin(&group.reason)) => {
            let why = if pod.is_owned_by("DaemonSet") { "As a DaemonSet's pod it" } else { "It" };
            format!("{why} is meant for {left} alone.")
        }
        (Stage::Labels, _) => {
            let rules = cut
                .groups
                .iter()
                .filter_map(|group| if let Reason::Label { rule, .. } = &group.reason { Some(rule) } else { None });
            format!("It asks for {}, which leaves {left}.", words::some(rules, MOST_GROUPS))
        }
        (Stage::Volumes, _) => format!("{}, which leaves {left}.", binding(reason).0),
        (Stage::Equipment, Reason::Short { resource, .. }) => {
            format!("Only {left} {} {resource}.", agree(cut.left.count, "offers", "offer"))
        }
        (Stage::Equipment, Reason::Device(_)) => {
            format!("Only {left} {} the devices that it claims.", agree(cut.left.count, "has", "have"))
        }
        (_, Reason::NoNeighbour { term, .. }) => {
            format!(
                "It must share a {} with a pod that has {}, which leaves {left}.",
                words::domain(&term.topology_key),
                reasons::selection(term)
            )
        }
        (_, Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. }) => {
            format!("Anti-affinity to {} leaves only {left}.", reasons::selection(term))
        }
        (_, Reason::Skew { counts, .. }) => format!(
            "Its {} spread (maxSkew {}) counts {}, which allows only {left}.",
            words::domain(&counts.constraint.topology_key),
            counts.constraint.max_skew,
            reasons::domain_counts(counts)
        ),
        _ => return None,
    })
}

/// For a stage that only takes some nodes away.
pub fn aside(cut: &Cut) -> Option<String> {
    let is_aside = matches!(cut.stage, Stage::Closed | Stage::Size | Stage::Taken)
        || matches!(cut.groups.first()?.reason, Reason::SpreadLabelMissing(_));
    is_aside.then(|| words::sentence(&groups(&cut.groups)))
}

pub fn closed_state(reason: &Reason) -> Option<String> {
    match reason {
        Reason::Cordoned => Some("cordoned".to_owned()),
        Reason::Taint(taint) => Some(reasons::taint_state(taint)),
        _ => None,
    }
}

/// `a is cordoned; 3 nodes are tainted x`. Groups of nodes that are closed only for now come first.
pub fn groups(groups: &[Group]) -> String {
    let is_passing = |group: &Group| {
        matches!(&group.reason, Reason::Cordoned)
            || matches!(&group.reason, Reason::Taint(taint) if taint.is_transient())
    };
    let clause = |group: &&Group| {
        let (names, number) = (nodes(&group.nodes), group.nodes.count);
        let is = agree(number, "is", "are");
        match (&group.reason, closed_state(&group.reason)) {
            (_, Some(state)) if is_passing(group) && group.otherwise_fit == number => {
                format!("{names} would fit but {is} {state}")
            }
            (_, Some(state)) => format!("{names} {is} {state}"),
            (Reason::Short { resource, allocatable: 0, .. }, _) => {
                format!("{names} {} no {resource}", agree(number, "has", "have"))
            }
            (Reason::Short { resource, .. }, _) if *resource != Resource::Pods => {
                format!("{names} {} too little {resource} even when empty", agree(number, "has", "have"))
            }
            (Reason::Label { rule, .. }, _) => format!("{names} {} match {rule}", agree(number, "doesn't", "don't")),
            (reason, _) if number > 1 && reason.blocker().is_some() => {
                format!("{names}: {}, or the like", brief(reason))
            }
            (reason, _) => format!("{names}: {}", brief(reason)),
        }
    };
    let ordered = groups.iter().sorted_by_key(|group| (!is_passing(group), group.otherwise_fit == 0)).collect_vec();
    let rest: usize = ordered.iter().skip(MOST_GROUPS).map(|group| group.nodes.count).sum();
    let rest = (rest > 0).then(|| format!("{rest} more {} ruled out likewise", agree(rest, "is", "are")));
    ordered.iter().take(MOST_GROUPS).map(clause).chain(rest).join("; ")
}

/// A headline about the nodes that are left, led by the disk that ties the pod to them if one does.
pub fn within(cuts: &[Cut], clause: &str) -> String {
    match disk_place(cuts) {
        Some(place) => format!("its disk is {place}, where {clause}"),
        None => clause.to_owned(),
    }
}

pub fn disk_place(cuts: &[Cut]) -> Option<String> {
    let reasons = cuts.iter().flat_map(|cut| &cut.groups).map(|group| &group.reason);
    reasons
        .filter(|reason| matches!(reason, Reason::VolumeElsewhere { .. } | Reason::VolumeInOtherZone { .. }))
        .map(|reason| binding(reason).1)
        .next()
}

/// What kind of node the pod needs, to follow the word `node`: ` with pool=x`, ` that its spread allows`.
pub fn qualifier(cuts: &[Cut]) -> String {
    let of_cut = |cut: &Cut| match &cut.groups.first()?.reason {
        Reason::Skew { .. } => Some(" that its spread allows".to_owned()),
        Reason::NoNeighbour { .. } | Reason::Avoids { .. } | Reason::RepelledBy { .. } => {
            Some(" that its affinity allows".to_owned())
        }
        Reason::Label { rule, .. } if rule.operator == Operator::In => Some(format!(" with {}", short_rule(rule))),
        Reason::Label { .. } => Some(" that it selects".to_owned()),
        _ => None,
    };
    cuts.iter().rev().find_map(of_cut).unwrap_or_default()
}

pub fn is_pinned(cuts: &[Cut]) -> bool {
    cuts.iter().flat_map(|cut| &cut.groups).any(|group| is_pin(&group.reason))
}
