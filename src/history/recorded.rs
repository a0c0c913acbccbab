//! The changes between two states of an object, as a watch or an earlier snapshot gives them.

use itertools::Itertools;

use super::change::{Change, NodeChange, What};
use super::rescales::REACTION;
use super::traces::writer;
use crate::cluster::{Delta, Record, Revision};
use crate::model::{CORDON_TAINT, Node, Object, Taint, Text, Workload, WorkloadKind};

pub fn changes(Record { span: [since, until], delta }: &Record) -> Vec<Change> {
    let Delta { kind, before, after } = delta;
    let Some(object) = after.as_ref().or(before.as_ref()) else { return Vec::new() };
    let all = match (before, after) {
        (Some(Object::Node(before)), Some(Object::Node(after))) => of_node(before, after).map(What::Node).collect(),
        (Some(Object::Node(before)), None) => vec![What::Node(NodeChange::Removed(Some(before.clone())))],
        (_, Some(Object::Node(_))) => vec![What::Node(NodeChange::Added)],
        _ => match [before, after].map(|own| own.as_ref().and_then(Object::as_workload)) {
            [Some((kind, before)), Some((_, after))] => of_workload(&kind, before, after),
            [None, Some(_)] => vec![What::Created],
            [Some(_), None] => vec![What::Deleted],
            [None, None] => vec![What::Policy { before: before.clone().into(), after: after.clone() }],
        },
    };
    // Only a write in that time can have made it. One to `scale` doesn't say when it was.
    let by = |what: &What| {
        let metadata = after.as_ref()?.metadata()?;
        let entry = match what {
            What::Scaled { .. } => writer(metadata, "replicas"),
            _ => metadata.managed_fields.iter().max_by_key(|entry| entry.time),
        };
        entry.filter(|own| own.time.is_none_or(|time| time >= *since - REACTION))
    };
    let change = |what| {
        let entry = by(&what);
        let time = entry.and_then(|own| own.time).filter(|_| since < until).unwrap_or(*until);
        Change::new(kind.reference(&object.key()), Some(time), what).by(entry)
    };
    all.into_iter().map(change).collect()
}

fn of_workload(kind: &WorkloadKind, before: &Workload, after: &Workload) -> Vec<What> {
    let revision = |own: &Workload| Revision {
        number: 0,
        name: Text::default(),
        created: None,
        template: own.spec.template.clone(),
    };
    let revised =
        (before.spec.template != after.spec.template).then(|| What::Revised(Box::new([before, after].map(revision))));
    let (from, to) = (before.wanted(kind), after.wanted(kind));
    revised.into_iter().chain((from != to && kind.scales()).then_some(What::Scaled { from, to })).collect()
}

fn of_node<'a>(before: &'a Node, after: &'a Node) -> impl Iterator<Item = NodeChange> + 'a {
    let switch = |was: bool, is: bool, on, off| (was != is).then_some(if is { on } else { off });
    let cordon =
        switch(before.spec.unschedulable, after.spec.unschedulable, NodeChange::Cordoned, NodeChange::Uncordoned);
    let health = switch(before.unready().is_some(), after.unready().is_some(), NodeChange::Unready, NodeChange::Ready);
    let only_on = |own: &'a Node, other: &'a Node| {
        let taints = own.spec.taints.iter().filter(|taint| taint.key != CORDON_TAINT && !taint.marks_node_down());
        taints.map(Taint::timeless).filter(|taint| other.spec.taints.iter().all(|known| known.timeless() != *taint))
    };
    let label = |key: &Text| {
        let [from, to] = [before, after].map(|own| own.labels().get(key).cloned());
        (from != to).then(|| NodeChange::Labelled { key: key.clone(), from: from.into(), to })
    };
    let [from, to] = [before, after].map(|own| own.status.allocatable.clone());
    (cordon.into_iter().chain(health))
        .chain(only_on(after, before).map(NodeChange::Tainted))
        .chain(only_on(before, after).map(NodeChange::Untainted))
        .chain(after.labels().keys().chain(before.labels().keys()).unique().filter_map(label).collect_vec())
        .chain((from != to).then_some(NodeChange::Resized { from, to }))
}
