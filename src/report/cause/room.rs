//! Words for requests that don't fit.

use itertools::Itertools;

use super::{Wording, scope};
use crate::analysis::NodeSet;
use crate::analysis::diagnosis::{Cut, Note, Room, Shortfall, Slip};
use crate::model::{Quantity, Resource, Text, WorkloadId};
use crate::report::words::{self, agree, amount, available, count, nodes, spoken};

/// Below this share in use, a node that is full of requests is worth pointing out.
const IDLE_PERCENT: i64 = 60;

fn needed(short: &Shortfall) -> String {
    match &short.resource {
        Resource::Cpu => format!("{} of cpu", spoken(&short.resource, amount(&short.resource, short.request))),
        resource if resource.is_bytes() => format!("{} of {resource}", amount(resource, short.request)),
        resource => format!("{} {resource}", short.request),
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
    format!(
        "is {} short of {resource} (needs {}, {} unrequested)",
        missing(short),
        amount(resource, short.request),
        available(resource, *free)
    )
}

pub fn no_room(room: &Room, cuts: &[Cut]) -> Wording {
    let Some(first) = room.nearest.first() else { return Wording::plain("no node has room".to_owned()) };
    let (node, resource) = (&first.node, &first.resource);
    let lacks = words::list(room.nearest.iter().map(lack));
    let scattered = room.scattered.filter(|_| room.nodes.count > 1);

    let headline = match (scope::disk_place(cuts), room.nodes.count) {
        (Some(place), _) => format!(
            "its disk is {place}, {}",
            if place.starts_with("on ") { "which has no room" } else { "where no node has room" }
        ),
        (_, 1) => {
            let state = if *resource == Resource::Pods {
                lack(first)
            } else {
                format!("is {} short of {resource}", missing(first))
            };
            format!("its {} node {node} {state}", if scope::is_pinned(cuts) { "own" } else { "only" })
        }
        _ if room.lacking_everywhere.is_empty() => {
            format!("no node{} has enough {} at once", scope::qualifier(cuts), words::list(&room.lacking_somewhere))
        }
        _ if *resource == Resource::Pods => format!("every node{} is at its pod limit", scope::qualifier(cuts)),
        _ => {
            let fragmented = if scattered.is_some() { " (fragmented)" } else { "" };
            format!("no node{} has {} free{fragmented}", scope::qualifier(cuts), needed(first))
        }
    };
    let among = count(room.nodes.count, "node");
    let story = match scattered {
        _ if room.nodes.count == 1 => format!("{node} {lacks}."),
        _ if room.lacking_everywhere.is_empty() => {
            format!(
                "Each of the {among} it could use lacks {}. The closest, {node}, {lacks}.",
                room.lacking_somewhere.iter().join(" or ")
            )
        }
        _ if *resource == Resource::Pods => format!("All {among} it could use are at their pod limit: {node} {lacks}."),
        Some(total) => format!(
            "Free {resource} is fragmented: the {among} it could use have {} unrequested in total, but none has {}. The closest, {node}, {lacks}.",
            spoken(resource, available(resource, total)),
            spoken(resource, amount(resource, first.request)),
        ),
        None => {
            format!("None of the {among} it could use has {} unrequested. The closest, {node}, {lacks}.", needed(first))
        }
    };
    let idle = room.used_percent.filter(|used| *used < IDLE_PERCENT);
    Wording::new(headline, story).then(
        idle.map(|used| format!("Only {used}% is in use there, but the scheduler counts requests."))
            .unwrap_or_default(),
    )
}

pub fn too_large(largest: &Shortfall, of_any_node: bool, slip: Option<&Slip>) -> Wording {
    let (resource, node) = (&largest.resource, &largest.node);
    let whole = spoken(resource, available(resource, largest.allocatable));
    let Some(Slip { container, written, meant, limit }) = slip else {
        let which = if of_any_node { "any node" } else { "any node it could use" };
        return Wording::new(
            format!("needs {}, more than {which} has", needed(largest)),
            format!(
                "It needs {}, more than {which} has even when empty: the largest, {node}, has {whole}.",
                needed(largest)
            ),
        );
    };
    let [asked, meant] = [written, meant].map(|value| words::quantity(resource, *value));
    let (reading, unit) = match resource {
        Resource::Cpu => (format!("\"{asked}\", which is {asked} whole cores"), "The m suffix is probably missing"),
        _ => (asked.clone(), "The unit is probably wrong"),
    };
    let limit = limit
        .filter(|limit| limit >= written)
        .map(|limit| format!(", and likewise in its limit of \"{}\"", words::quantity(resource, limit)));
    Wording::new(
        format!("requests {} of {resource}; meant {meant}?", spoken(resource, asked)),
        format!(
            "Container {container} requests {resource} {reading}; the largest node has {whole}. {unit} ({meant}){}.",
            limit.unwrap_or_default()
        ),
    )
}

pub fn not_advertised(resource: &Resource, labelled: &NodeSet, plugin: Option<&(WorkloadId, Text)>) -> Wording {
    let start = format!("No node advertises {resource} at all, so evicting pods frees nothing.");
    let look = format!("{} {} equipped for it", nodes(labelled), agree(labelled.count, "looks", "look"));
    match plugin {
        Some((plugin, state)) => Wording::new(
            format!("no node has {resource}: its device plugin is failing"),
            format!("{start} {look}, but the pods of {plugin} there are in {state}."),
        ),
        None if labelled.count > 0 && resource.is_extended() => {
            Wording::new(format!("no node has {resource}"), format!("{start} {look}: check the device plugin there."))
        }
        None => Wording::new(format!("no node has {resource}"), start),
    }
}

pub fn request_note(note: &Note) -> Wording {
    match note {
        Note::InitPeak { resource, container, own, from_limit, sidecars } => {
            let written = |value: Quantity| spoken(resource, words::quantity(resource, value));
            let total = sidecars.iter().fold(*own, |sum, (_, amount)| sum.plus(*amount));
            let own = if *from_limit {
                format!("its limit of {}, which is also its request", written(*own))
            } else {
                written(*own)
            };
            let beside = sidecars
                .iter()
                .map(|(name, amount)| format!(", plus sidecar {name} ({}), which starts before it", written(*amount)))
                .join("");
            Wording::new(
                format!("init container {container} raises its {resource} to {}", written(total)),
                format!(
                    "The pod's request of {} comes from init container {container}, not from the app: {own}{beside}.",
                    written(total)
                ),
            )
        }
        Note::Overhead { resource, amount } => Wording::new(
            "",
            format!("Its runtime class adds {} of overhead to the request.", words::quantity(resource, *amount)),
        ),
        _ => Wording::new("", ""),
    }
}
