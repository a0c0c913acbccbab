//! The changes that have left traces in objects and events, and so can be told after the fact.

use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;

use super::change::{Change, Earlier, NodeChange, What};
use super::rescales::{REACTION, rescales};
use crate::cluster::{Cluster, POLICY_KINDS, Revision};
use crate::model::{
    CORDON_TAINT, Event, FieldManager, Kind, Meta, Node, OrderedBy, Release, Taint, Text, Time, Workload, WorkloadId,
};

pub const UNKNOWN_BEFORE: &str = "what it was before is unknown";

/// Programs set a node up for about this long after it has joined.
const SETUP_TIME: TimeDelta = TimeDelta::minutes(10);

const OPERATOR_LAG: TimeDelta = TimeDelta::minutes(1);

/// Without the nodes and workloads that came before `horizon`, which are nearly all.
pub fn all(cluster: &Cluster, horizon: Option<Time>) -> Vec<Change> {
    let objects = cluster.objects();
    let mut all = Vec::new();
    for (id, workload) in objects.workloads().filter(|(id, _)| cluster.parent_of(id.clone()) == *id) {
        let made = workload.metadata.creation_timestamp;
        all.extend((made >= horizon).then(|| Change::new(cluster.reference_to(&id), made, What::Created)));
        if id.kind.rolls() {
            all.extend(revisions(cluster, &id, workload));
        }
        if id.kind.scales() {
            all.extend(rescales(cluster, &id, workload));
        }
    }
    for node in objects.nodes.iter() {
        let made = node.metadata.creation_timestamp;
        all.extend((made >= horizon).then(|| Change::of_node(node.name(), made, NodeChange::Added)));
        all.extend(of_node(node));
    }
    all.extend(of_node_events(cluster, &all));
    for object in POLICY_KINDS.iter().flat_map(|kind| objects.of_kind(*kind)) {
        let Some(metadata) = object.metadata() else { continue };
        let change = |time, before| {
            Change::new(
                object.kind().reference(&metadata.key()),
                time,
                What::Policy { before, after: Some(object.clone()) },
            )
        };
        let edit = metadata.managed_fields.iter().max_by_key(|entry| entry.time);
        // What it was made with is known only if it has never been edited.
        all.push(match edit {
            Some(edit) => change(edit.time, Earlier::Unknown).by(Some(edit)).doubting(Some(UNKNOWN_BEFORE)),
            None => change(metadata.creation_timestamp, Earlier::Absent),
        });
    }
    for record in objects.custom.iter() {
        let released =
            |own: &Release| Change::new(record.reference(), Some(own.time), What::Released(own.revision.clone()));
        all.extend(record.releases.iter().map(released));
    }
    all.retain(|change| change.time.is_some() || matches!(change.what, What::Revised(_)));
    all
}

/// The latest write to a field.
pub fn writer<'a>(metadata: &'a Meta, field: &str) -> Option<&'a FieldManager> {
    metadata.managed_fields.iter().filter(|entry| entry.owns(field)).max_by_key(|entry| entry.time)
}

fn revisions(cluster: &Cluster, id: &WorkloadId, workload: &Workload) -> Vec<Change> {
    let all = cluster.revisions(id);
    let writer = writer(&workload.metadata, "template");
    let change = |pair: [Revision; 2], time: Option<Time>| {
        let is_latest = all.last() == Some(&pair[1]);
        let is_its_write = |entry: &&FieldManager| {
            is_latest && entry.time.zip(time).is_some_and(|(own, time)| (own - time).abs() <= REACTION)
        };
        let change = Change::new(cluster.reference_to(id), time, What::Revised(Box::new(pair)));
        match edit_above(cluster, id, time) {
            Some(by) => Change { by: Some(by), ..change },
            None => change.by(writer.filter(is_its_write)),
        }
    };
    // One that was gone back to gets a new number, and keeps the time at which it was first made.
    let is_reused = |own: &Revision| all.iter().any(|other| other.number < own.number && other.created > own.created);
    let as_first_made =
        |own: &Revision| Revision { number: if is_reused(own) { 0 } else { own.number }, ..own.clone() };
    let made = all.iter().ordered_by(|own| (own.created, own.number)).map(as_first_made).tuple_windows();
    let made = made.map(|(before, after)| change([before, after.clone()], after.created));
    let reused = all.iter().cloned().tuple_windows().filter(|(_, after)| is_reused(after)).map(|(before, after)| {
        let time = writer.filter(|_| all.last() == Some(&after)).and_then(|entry| entry.time);
        change([before, after], time)
    });
    made.chain(reused).collect()
}

/// An operator only passes on what was written to its resource just before.
fn edit_above(cluster: &Cluster, id: &WorkloadId, time: Option<Time>) -> Option<Text> {
    let top = cluster.owners_above(id).last()?.reference(&id.key.namespace);
    let edit = cluster.metadata_at(&top)?.managed_fields.iter().max_by_key(|entry| entry.time)?;
    let author = edit.author().map_or("an edit", Text::as_str);
    (-REACTION..=OPERATOR_LAG).contains(&(time? - edit.time?)).then(|| format!("{author} in {}", top.title()).into())
}

/// Whether a write to a node was someone's decision, and no part of its coming up.
fn is_deliberate(entry: &FieldManager, node: &Node) -> bool {
    let is_set_up =
        entry.time.zip(node.metadata.creation_timestamp).is_some_and(|(time, made)| time - made > SETUP_TIME);
    entry.manager.starts_with("kubectl") || is_set_up
}

fn of_node(node: &Node) -> Vec<Change> {
    let (metadata, name) = (&node.metadata, node.name());
    let written = |entry: Option<&FieldManager>, time: Option<Time>, change| {
        Change::of_node(name, time.or_else(|| entry?.time), change).by(entry)
    };
    let mut all = Vec::new();
    if node.spec.unschedulable {
        let marked = node.spec.taints.iter().find(|taint| taint.key == CORDON_TAINT).and_then(|taint| taint.time_added);
        all.push(written(writer(metadata, "unschedulable"), marked, NodeChange::Cordoned));
    }
    all.extend(node.unready().map(|ready| Change::of_node(name, ready.last_transition_time, NodeChange::Unready)));

    let is_own_change = |taint: &&Taint| taint.key != CORDON_TAINT && !taint.marks_node_down();
    let taints = node.spec.taints.iter().filter(is_own_change).collect_vec();
    let of_taints = writer(metadata, "taints").filter(|entry| is_deliberate(entry, node));
    for taint in &taints {
        // The list is written whole, so the write doesn't tell which of several is the new one.
        let doubt = (taint.time_added.is_none() && taints.len() > 1).then_some("it may have had that taint before");
        all.push(written(of_taints, taint.time_added, NodeChange::Tainted(taint.timeless())).doubting(doubt));
    }
    for entry in metadata.managed_fields.iter().filter(|entry| is_deliberate(entry, node)) {
        for key in entry.labels() {
            let change =
                NodeChange::Labelled { key: key.into(), from: Earlier::Unknown, to: node.labels().get(key).cloned() };
            all.push(written(Some(entry), None, change).doubting(Some(UNKNOWN_BEFORE)));
        }
    }
    all.retain(|change| change.time.is_some());
    all
}

/// Those that aren't `known` already.
fn of_node_events(cluster: &Cluster, known: &[Change]) -> Vec<Change> {
    let events = cluster.objects().events.iter().filter(|event| Kind::Node.is_named_by(&event.involved_object));
    let read = |event: &Arc<Event>| {
        let name = &event.involved_object.name;
        let change = match event.reason.as_str() {
            "RemovingNode" => NodeChange::Removed(None),
            "NodeNotSchedulable" => NodeChange::Cordoned,
            "NodeSchedulable" => NodeChange::Uncordoned,
            "NodeNotReady" => NodeChange::Unready,
            "NodeReady" => NodeChange::Ready,
            _ => return None,
        };
        Some(Change::of_node(name, event.last_seen(), change))
    };
    let lasting = known.iter().filter(|own| matches!(own.what, What::Node(NodeChange::Cordoned | NodeChange::Unready)));
    let lasting = lasting.into_group_map_by(|own| &own.object.name);
    let is_known = |change: &Change| {
        let mut own = lasting.get(&change.object.name).into_iter().flatten();
        own.any(|own| own.is_like(change) && own.time <= change.time.map(|time| time + REACTION))
    };
    events.filter_map(read).filter(|change| !is_known(change)).collect()
}
