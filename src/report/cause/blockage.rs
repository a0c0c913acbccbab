//! Puts a blockage into words: the scope, the obstacle, the other nodes, and the notes.

use itertools::Itertools;

use super::{Wording, neighbours, room, scope};
use crate::analysis::NodeSet;
use crate::analysis::diagnosis::{Blockage, Clause, Group, LabelHints, Note, Obstacle, Stage, Unbound};
use crate::engine::{ClaimFault, DeviceFault, Origin, Reason};
use crate::model::{Operator, Pod, Requirement, Text, visible};
use crate::report::reasons::{self, brief};
use crate::report::words::{self, agree, count, nodes};

/// `unlisted`: the files hold none of some kind, so that "doesn't exist" may only mean "wasn't dumped".
pub fn of(blockage: &Blockage, pod: &Pod, unlisted: bool) -> Wording {
    let obstacle = obstacle(blockage, pod, unlisted);
    let tells_its_own_scope =
        matches!(blockage.obstacle, Obstacle::Contradiction(_) | Obstacle::TooLarge { of_any_node: true, .. });
    let cuts = if tells_its_own_scope { &[][..] } else { &blockage.cuts };
    let before = cuts.iter().filter_map(|cut| scope::narrowing(cut, pod));
    let after = cuts.iter().filter(|_| !matches!(blockage.obstacle, Obstacle::Skewed { .. })).filter_map(scope::aside);
    let notes = blockage.notes.iter().map(note).collect_vec();
    let story =
        before.chain([obstacle.story]).chain(after).chain(notes.iter().map(|note| note.story.clone())).join(" ");
    let overriding = notes.into_iter().rev().map(|note| note.headline).find(|headline| !headline.is_empty());
    let near_miss_only = matches!(blockage.notes[..], [Note::NearToleration { .. }])
        && !matches!(blockage.obstacle, Obstacle::Rejected(Stage::Closed, _));
    Wording::new(overriding.filter(|_| !near_miss_only).unwrap_or(obstacle.headline), story)
}

fn obstacle(blockage: &Blockage, pod: &Pod, unlisted: bool) -> Wording {
    match &blockage.obstacle {
        Obstacle::NoNodes => Wording::plain("the cluster has no nodes".to_owned()),
        Obstacle::Aborted(error) => {
            let gist = error
                .split_once("plugin")
                .and_then(|(_, rest)| rest.split_once(": "))
                .map_or(error.as_str(), |(_, gist)| gist);
            Wording::new(
                format!("scheduler error: {gist}"),
                words::sentence(&format!("The scheduler gives up on this pod with an error: {error}")),
            )
        }
        Obstacle::Everywhere(reason) => everywhere(reason, pod, unlisted),
        Obstacle::Unbound { claim, why, event } => {
            let event = event.as_ref().map(|event| words::sentence(&format!("Last event: {event}")));
            unbound(claim, why).then(event.unwrap_or_default()).then("No node is at fault.")
        }
        Obstacle::NodeGone(node) => Wording::new(
            format!("it is pinned to {node}, which doesn't exist"),
            format!("It may only run on {node}, and no such node exists."),
        ),
        Obstacle::NoSuchLabel { origin, rule, hints } => no_such_label(*origin, rule, hints),
        Obstacle::Contradiction(clauses) => contradiction(clauses),
        Obstacle::VolumeStranded(reason) => {
            let (binding, place) = scope::binding(reason);
            match place.strip_prefix("on ") {
                Some(node) => Wording::new(
                    format!("its local disk is on {node}, which is gone"),
                    format!(
                        "{binding}, and no such node exists any more. Deleting the pod changes nothing: the claim stays bound."
                    ),
                ),
                None => Wording::new(
                    format!("its disk is {place}, where there is no node"),
                    format!("{binding}, and the cluster has no node there."),
                ),
            }
        }
        Obstacle::NotAdvertised { resource, labelled, plugin } => {
            room::not_advertised(resource, labelled, plugin.as_ref())
        }
        Obstacle::TooLarge { shortfall, of_any_node, slip } => room::too_large(shortfall, *of_any_node, slip.as_ref()),
        Obstacle::NoRoom(lack) => room::no_room(lack, &blockage.cuts),
        Obstacle::NoNeighbour { term, matching } => neighbours::no_neighbour(term, matching),
        Obstacle::Repelled { groups, by, own_workload, domains } => {
            neighbours::repelled(groups, by, *own_workload, *domains)
        }
        Obstacle::Skewed { counts, allowed, closed } => neighbours::skewed(counts, allowed, closed),
        Obstacle::Rejected(stage, groups) => rejected(*stage, groups, blockage),
    }
}

fn everywhere(reason: &Reason, pod: &Pod, unlisted: bool) -> Wording {
    let wording = Wording::plain(brief(reason));
    match reason {
        Reason::Claim { claim, fault: ClaimFault::Missing } if unlisted => {
            Wording::plain(format!("claim {claim} is not in the files"))
                .then("Either it doesn't exist, or the dump left claims out.")
        }
        Reason::Claim { claim, fault: ClaimFault::Missing } => Wording::new(
            wording.headline,
            format!(
                "It mounts claim {claim}, which doesn't exist in namespace {}. No node is at fault.",
                pod.namespace()
            ),
        ),
        Reason::ClaimInUse { claim, holder } => Wording::new(
            format!("claim {claim} is held by {}", holder.name()),
            format!(
                "Claim {claim} is ReadWriteOncePod, and {} on {} is using it.",
                holder.key,
                holder.node.iter().join("")
            ),
        ),
        Reason::Device(fault) if fault.holds_back() => {
            wording.then("Until that changes, the scheduler doesn't even try the pod.")
        }
        _ => wording.then("No node is at fault."),
    }
}

fn unbound(claim: &Text, why: &Unbound) -> Wording {
    let existing = |classes: &[Text]| {
        if classes.is_empty() {
            "there are no classes".to_owned()
        } else {
            format!("the cluster has {}", words::some(classes, 5))
        }
    };
    match why {
        Unbound::NoDefaultClass { classes } => Wording::new(
            "its claim has no storage class, and none is the default",
            format!(
                "Claim {claim} names no storageClassName and no class is marked as the default ({}), so nothing provisions it.",
                existing(classes)
            ),
        ),
        Unbound::NoClass => Wording::new(
            format!("claim {claim} has no storage class and no volume"),
            format!(
                "Claim {claim} has no storage class, so nothing provisions it, and no classless volume has been bound to it."
            ),
        ),
        Unbound::ClassMissing { class, classes } => Wording::new(
            format!("storage class {class} doesn't exist"),
            format!("Claim {claim} asks for storage class {class}, which doesn't exist; {}.", existing(classes)),
        ),
        Unbound::NamedVolume { volume, exists: false, .. } => {
            Wording::plain(format!("claim {claim} names volume {volume}, which doesn't exist"))
        }
        Unbound::NamedVolume { volume, held_by: Some(holder), .. } => Wording::plain(format!(
            "claim {claim} names volume {volume}, whose claimRef still points to another or an earlier claim, {holder}"
        )),
        Unbound::NamedVolume { volume, .. } => {
            Wording::plain(format!("claim {claim} names volume {volume}, but has not been bound to it"))
        }
        Unbound::NoFreeVolume { class } => Wording::new(
            format!("no free volume of class {class} for claim {claim}"),
            format!(
                "Claim {claim} is of class {class}, which provisions nothing, and no existing volume has been bound to it."
            ),
        ),
        Unbound::AwaitingProvisioner { class, provisioner } => Wording::new(
            format!("{provisioner} hasn't provisioned its volume"),
            format!(
                "Claim {claim} (class {class}) must be bound before the pod is placed, and {provisioner} has not made its volume."
            ),
        ),
    }
}

fn no_such_label(origin: Origin, rule: &Requirement, hints: &LabelHints) -> Wording {
    let wants = format!("Its {} wants {rule}", reasons::origin(origin));
    let values = words::some(hints.values.iter().map(|(value, set)| format!("\"{value}\" on {}", nodes(set))), 4);
    let key = &rule.key;
    match (&hints.near_key, &hints.near_value, &hints.values[..]) {
        (Some(near), ..) => Wording::new(
            format!("no node has label {key}; meant {near}?"),
            format!("{wants}, but no node has a {key} label. It probably means {near}."),
        ),
        (_, _, []) => {
            Wording::new(format!("no node has label {key}"), format!("{wants}, but no node has a {key} label."))
        }
        (_, Some(near), _) => Wording::new(
            format!("no node has {}; meant {near}?", short_rule(rule)),
            format!("{wants}, which no node has. It probably means \"{near}\": the label is {values}."),
        ),
        (_, _, [(only, _)]) if rule.operator == Operator::In => Wording::new(
            format!("wants {}, but nodes have {}", short_rule(rule), visible(only)),
            format!(
                "{wants}{}, but the label is {values}.",
                if rule.values.iter().all(|value| value.is_empty()) { " (empty)" } else { "" }
            ),
        ),
        _ => Wording::new(
            format!("no node matches {}", short_rule(rule)),
            format!("{wants}, which no node matches. The label is {values}."),
        ),
    }
}

/// Without the key's domain, to save room in a headline.
pub fn short_rule(rule: &Requirement) -> String {
    Requirement { key: rule.key.rsplit('/').next().unwrap_or_default().into(), ..rule.clone() }.to_string()
}

fn contradiction(clauses: &[(Clause, NodeSet)]) -> Wording {
    let describe = |clause: &Clause| match clause {
        Clause::Labels(origin, terms) => {
            let rules = terms.iter().map(|term| term.requirements().join(",")).join(" or ");
            (reasons::origin(*origin).to_owned(), format!("its {} {rules} matches", reasons::origin(*origin)))
        }
        Clause::Avoiding(
            reason @ (Reason::VolumeElsewhere { claim, .. } | Reason::VolumeInOtherZone { claim, .. }),
        ) => {
            let place = scope::binding(reason).1;
            (format!("disk {place}"), format!("claim {claim} is bound to a disk {place}, which reaches"))
        }
        Clause::Avoiding(Reason::Short { resource, .. }) => {
            (format!("{resource} request"), format!("{resource} is offered by"))
        }
        Clause::Avoiding(Reason::SpreadLabelMissing(key)) => {
            ("spread".to_owned(), format!("the {key} label that it spreads over is on"))
        }
        Clause::Avoiding(Reason::NoVolume { claim, .. } | Reason::NoStorage { claim, .. }) => {
            (format!("claim {claim}"), format!("claim {claim} can get a volume on"))
        }
        Clause::Avoiding(Reason::Device(DeviceFault::TooFew { claim, .. })) => {
            ("device claim".to_owned(), format!("devices for claim {claim} are on"))
        }
        Clause::Avoiding(reason) => ("other needs".to_owned(), format!("\"{}\" is true of all but", brief(reason))),
    };
    let parties = clauses.iter().map(|(clause, _)| describe(clause).0).unique().collect_vec();
    let headline = match &parties[..] {
        [only] => format!("its {only} contradicts itself"),
        several => format!("its {} share no node", words::list(several)),
    };
    let parts = clauses.iter().map(|(clause, set)| format!("{} {}", describe(clause).1, nodes(set))).join("; ");
    let all = if clauses.len() == 2 { "both" } else { "all" };
    Wording::new(headline, format!("Its rules contradict each other: {parts}. No node satisfies {all}."))
}

fn rejected(stage: Stage, groups: &[Group], blockage: &Blockage) -> Wording {
    let Some(largest) = groups.first() else { return Wording::plain("no node fits".to_owned()) };
    let total: usize = groups.iter().map(|group| group.nodes.count).sum();
    let narrowed = blockage.cuts.iter().any(|cut| cut.stage < Stage::Closed);
    let subject = match (total, narrowed) {
        (1, _) => largest.nodes.names.iter().join(""),
        (_, true) => format!("its {}", count(total, "node")),
        (_, false) => "all nodes".to_owned(),
    };
    let headline = match (&largest.reason, stage) {
        (_, Stage::Closed) => {
            let states = groups.iter().filter_map(|group| scope::closed_state(&group.reason)).collect_vec();
            let states = if states.len() == 1 {
                states
            } else {
                states
                    .iter()
                    .map(|state| state.split(' ').take(if state.starts_with("tainted") { 1 } else { 3 }).join(" "))
                    .unique()
                    .collect()
            };
            scope::within(&blockage.cuts, &format!("{subject} {} {}", agree(total, "is", "are"), states.join(" or ")))
        }
        (Reason::PortTaken { port, holder }, _) => format!(
            "host port {port} is taken, by {}",
            holder.owner.as_ref().map_or(holder.name(), |owner| &owner.name)
        ),
        (Reason::VolumeLimit { .. }, _) => {
            scope::within(&blockage.cuts, &format!("{subject} can attach no more volumes"))
        }
        (Reason::Short { .. }, Stage::Size) => "no node is large enough in every resource".to_owned(),
        (reason, _) => brief(reason),
    };
    let mut story = scope::groups(groups);
    if stage == Stage::Closed
        && groups.iter().any(|group| matches!(&group.reason, Reason::Taint(taint) if !taint.is_transient()))
    {
        story = format!("{story}, which the pod doesn't tolerate");
    }
    Wording::new(headline, words::sentence(&story))
}

/// A note's headline, if it has one, is nearer the root than the obstacle's.
fn note(note: &Note) -> Wording {
    match note {
        Note::NearToleration { toleration, taint } => Wording::new(
            format!("tolerates {toleration}, but the taint is {taint}"),
            format!("Its toleration {toleration} nearly matches the taint {taint}, but not quite."),
        ),
        Note::InitPeak { .. } | Note::Overhead { .. } => room::request_note(note),
        Note::Terminating { pods, node } => {
            let (names, number) = (words::some(pods.iter().map(|pod| &pod.key), 2), pods.len());
            Wording::new(
                format!(
                    "terminating {} still {} its place",
                    agree(number, "pod", "pods"),
                    agree(number, "holds", "hold")
                ),
                format!(
                    "{names} {} terminating but still {} on {node}; the pod fits there once {} gone.",
                    agree(number, "is", "are"),
                    agree(number, "counts", "count"),
                    agree(number, "it is", "they are")
                ),
            )
        }
        Note::Rollout(rollout) => neighbours::rollout(rollout),
    }
}
