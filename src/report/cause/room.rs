//! Words for nodes that have no room for a pod now.

use itertools::Itertools;

use super::requests::needed;
use super::{Wording, scope};
use crate::diagnosis::{Cut, Remark, Room, RootCause, Shortfall, Stage};
use crate::model::{Pod, Resource};
use crate::words::{self, amount, available, spoken};

/// Below this share in use, a node that is full of requests is worth pointing out.
const IDLE_PERCENT: i64 = 60;

fn unrequested(resource: &Resource, free: i64) -> String {
    if free > 0 { spoken(resource, available(resource, free)) } else { "0".to_owned() }
}

/// To follow `with`.
fn state(short: &Shortfall) -> String {
    let Shortfall { resource, free, allocatable, .. } = short;
    let whole = unrequested(resource, *allocatable);
    match free {
        0.. => format!("{} of {whole} unrequested", unrequested(resource, *free)),
        _ => format!(
            "{} more than its {whole} already spoken for",
            spoken(resource, amount(resource, free.saturating_neg()))
        ),
    }
}

fn missing(short: &Shortfall) -> String {
    spoken(&short.resource, amount(&short.resource, short.request.saturating_sub(short.free)))
}

/// To follow the node's name.
fn lack(short: &Shortfall) -> String {
    let Shortfall { resource, free, allocatable, .. } = short;
    if *resource == Resource::Pods {
        return format!("runs {} of {allocatable} allowed pods", allocatable.saturating_sub(*free));
    }

    let request = spoken(resource, amount(resource, short.request));
    format!("is {} short of {resource} (needs {request}; {})", missing(short), state(short))
}

pub fn no_room(room: &Room, root_cause: &RootCause, pod: &Pod) -> Wording {
    let Some(first) = room.nearest.first() else { return Wording::plain("no node has room") };
    let is_only_slots = room.lacking_somewhere == [Resource::Pods];
    let is_leaving = root_cause.notes.iter().any(|note| matches!(note, Remark::Terminating { .. }));
    let powerless = is_powerless(root_cause)
        .then(|| format!("No pod there has a priority below its {}, so nothing is preempted.", pod.priority()));
    Wording::new(headline(room, first, &root_cause.cuts), story(room, first, &root_cause.cuts))
        .then_some(is_only_slots.then_some("Cpu and memory are not the problem."))
        .then_some(holders(room, first).filter(|_| !is_leaving || room.promised_to.is_some()))
        .then_some(powerless)
}

/// Whether the story says that the pod can evict no one. A pod with one node of its own has no other way in.
pub fn is_powerless(root_cause: &RootCause) -> bool {
    scope::is_pinned(&root_cause.cuts) && !root_cause.outranks_some
}

fn headline(room: &Room, first: &Shortfall, cuts: &[Cut]) -> String {
    let (node, resource) = (&first.node, &first.resource);
    let usable = scope::usable_node(cuts, Some(resource));
    let short_of = match resource {
        Resource::Pods => "no pod slot left".to_owned(),
        _ => format!("{} short of {resource}", missing(first)),
    };
    match (scope::disk(cuts), room.nodes.count) {
        _ if scope::is_cut_at(cuts, Stage::Spread) => "no room where its spread allows it".to_owned(),
        _ if scope::is_cut_at(cuts, Stage::AntiAffinity) => "no room where anti-affinity allows it".to_owned(),
        _ if scope::is_cut_at(cuts, Stage::Affinity) => "no room near the pods that it must join".to_owned(),
        (Some(disk), _) if disk.node().is_some() => format!("{short_of} on its disk's node, {node}"),
        (Some(disk), _) => format!("its disk is {}, where no node has room", disk.place),

        (_, 1) if scope::is_pinned(cuts) => format!("{short_of} on its node, {node}"),
        (_, 1) => format!("{short_of} on its only node, {node}"),
        _ if room.lacking_everywhere.is_empty() => {
            let names = room.lacking_somewhere.iter().map(noun);
            format!("no {usable} has the {} at once", words::list(names))
        }
        _ if *resource == Resource::Pods => format!("every {usable} is at its pod limit"),
        _ if room.fragmented => format!("fragmented: no {usable} has {} free", needed(first)),
        _ => format!("no {usable} has {} free", needed(first)),
    }
}

fn noun(resource: &Resource) -> &str {
    if *resource == Resource::Pods { "pod slot" } else { resource.name() }
}

fn story(room: &Room, first: &Shortfall, cuts: &[Cut]) -> String {
    let (node, resource) = (&first.node, &first.resource);
    let lacks = words::list(room.nearest.iter().map(lack));
    let usable = scope::remaining(room.nodes.count, cuts);
    // Where a disk leaves so few nodes, their sum is beside the point.
    match room.scattered.filter(|_| scope::disk(cuts).is_none()) {
        _ if room.nodes.count == 1 => format!("{node} {lacks}."),
        _ if room.lacking_everywhere.is_empty() => {
            let names = room.lacking_somewhere.iter().map(noun).join(" or the ");
            format!("Each of {usable} lacks the {names}. The closest, {node}, {lacks}.")
        }
        _ if *resource == Resource::Pods => format!("Each of {usable} is at its pod limit: {node} {lacks}."),
        Some(total) => {
            let pieces = room.roomiest.iter().map(|(name, free)| format!("{} on {name}", unrequested(resource, *free)));
            let unlisted = room.nodes.count - room.roomiest.len();
            let rest = (unlisted > 0).then(|| "no more on any other".to_owned());
            let closest = if room.nearest.len() == 1 { format!("is {} short", missing(first)) } else { lacks };
            format!(
                "It needs {} on one node, and the {} unrequested on {usable} is fragmented: {}. The closest, {node}, \
                 {closest}.",
                needed(first),
                unrequested(resource, total),
                words::list(pieces.chain(rest)),
            )
        }
        None => {
            let short = format!("is {} short, with {}", missing(first), state(first));
            let closest = if room.nearest.len() == 1 { short } else { lacks };
            let not_one = if room.nodes.count == 2 { "Neither" } else { "None" };
            format!("{not_one} of {usable} has {} free. The closest, {node}, {closest}.", needed(first))
        }
    }
}

/// Who has the room on the nearest node, and whether they use it.
fn holders(room: &Room, first: &Shortfall) -> Option<String> {
    let resource = Some(&first.resource).filter(|resource| **resource != Resource::Pods)?;
    if let Some(rival) = &room.promised_to {
        return Some(format!("The scheduler keeps room there for {rival}, which is nominated to that node."));
    }
    let mut held = room.holders.iter().map(|(key, held)| (key, spoken(resource, amount(resource, *held))));
    let (largest, most) = held.next()?;
    let next = held.map(|(key, held)| format!(" and {key} {held}")).join("");
    let idle = room
        .used_percent
        .filter(|used| *used < IDLE_PERCENT)
        .map(|used| format!("; only {used}% is in use, but the scheduler counts requests"));
    Some(format!("There, {largest} holds {most}{next}{}.", idle.unwrap_or_default()))
}

pub fn beside_daemons(resource: &Resource, left: i64) -> Wording {
    Wording::new(
        format!("too much {resource} to fit beside DaemonSets"),
        format!(
            "DaemonSet and static pods alone leave at most {} on any of these nodes, so one more like them won't help.",
            unrequested(resource, left)
        ),
    )
}
