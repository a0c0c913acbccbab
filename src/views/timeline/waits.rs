//! Who has waited for a node, for how long and why, and what ended it.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashSet;
use itertools::Itertools;

use crate::cluster::{Cluster, EndedWait};
use crate::history::{Change, NodeChange, Past, What, workload_by_name};
use crate::model::{Event, Key, Kind, Pod, Text, Time, WorkloadId};
use crate::views::overview::Waiting;
use crate::words::quote;

/// A pod that took longer than this to get a node has waited, even if no event says why any more.
const NOTICEABLE: TimeDelta = TimeDelta::seconds(30);
/// The scheduler tries a pod again within this long of a change in its favour.
const RETRY_TIME: TimeDelta = TimeDelta::seconds(15);
/// With nothing in its favour, it tries a pod again after this long.
const LONGEST_SILENCE: TimeDelta = TimeDelta::minutes(5);

#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    /// For pods that were never made, the controller's.
    pub pod: Key,
    pub workload: WorkloadId,
    pub since: Option<Time>,
    /// `None` while it waits.
    pub until: Option<Time>,
    pub cause: String,
    pub end: End,
    pub ended_by: Option<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Open,
    /// It has no pods yet.
    Uncreated(usize),
    /// Its controller has made so many since.
    Admitted(usize),
    Placed(Text),
    Deleted,
    /// It waited at least until then, and what became of it is unknown.
    Gone,
}

pub fn all(cluster: &Cluster, past: &Past, waiting: &[Waiting], now: Time) -> Vec<Wait> {
    let mut all = waiting.iter().flat_map(|waiting| open(waiting, now)).collect_vec();
    all.extend(cluster.history.waits.iter().map(|own| recorded(own)));
    let known: HashSet<_> = all.iter().map(|wait| (wait.pod.clone(), wait.since)).collect();
    let failures =
        cluster.objects().events.iter().map(|event| &**event).filter(|event| event.reason == "FailedScheduling");
    let mut failures = failures.into_group_map_by(|event| (event.involved_object.key(), event.involved_object.uid));

    let is_late = |pod: &Pod| pod.placed.zip(pod.created).is_some_and(|(placed, made)| placed - made >= NOTICEABLE);
    let refused: HashSet<_> = failures.keys().map(|(key, _)| key.clone()).collect();
    for pod in cluster.objects().pods.iter().filter(|pod| is_late(pod) || refused.contains(&pod.key)) {
        let own = failures.remove(&(pod.key.clone(), pod.uid)).unwrap_or_default();
        if !known.contains(&(pod.key.clone(), pod.created)) && (is_late(pod) || !own.is_empty()) {
            all.extend(placed(cluster, pod, &own));
        }
    }
    let is_known = |key: &Key, events: &[&Event]| {
        let last = events.iter().filter_map(|event| event.last_seen()).max();
        cluster.history.waits.iter().any(|wait| wait.pod == *key && wait.since <= last && last <= Some(wait.until))
    };
    all.extend(
        failures
            .iter()
            .filter(|((key, _), events)| !is_known(key, events))
            .map(|((key, _), events)| gone(cluster, key, events)),
    );
    all.extend(ended_refusals(cluster, waiting));
    for wait in &mut all {
        wait.ended_by = ended_by(past, wait).cloned();
    }
    all
}

fn open(waiting: &Waiting, now: Time) -> impl Iterator<Item = Wait> {
    let wait = |pod: &Key, since, cause, end| Wait {
        pod: pod.clone(),
        workload: waiting.id.clone(),
        since,
        until: None,
        cause,
        end,
        ended_by: None,
    };
    let pods = waiting.pods.iter().filter(|own| own.stuck || own.pod.node.is_none());
    let pods = pods.map(move |own| wait(&own.pod.key, own.pod.created, own.words(now).headline, End::Open));
    pods.chain(
        waiting
            .uncreated
            .iter()
            .map(move |own| wait(&own.controller.key, own.since, own.words().headline, End::Uncreated(own.missing))),
    )
}

fn recorded(wait: &EndedWait) -> Wait {
    let EndedWait { pod, workload, since, until, node, message } = wait.clone();
    let end = node.map_or(End::Deleted, End::Placed);
    Wait { pod, workload, since, until: Some(until), cause: quote::decoded(&message), end, ended_by: None }
}

/// What the scheduler said first, and last if that was something else.
fn cause(events: &[&Event]) -> String {
    let ends = events.iter().minmax_by_key(|event| event.last_seen()).into_option();
    match ends.map(<[_; 2]>::from).map(|both| both.map(|event| quote::decoded(&event.message))) {
        Some([first, last]) if first == last => last,
        Some([first, last]) => format!("{first}; later {last}"),
        None => "unknown, as no event is left".to_owned(),
    }
}

fn placed(cluster: &Cluster, pod: &Pod, events: &[&Event]) -> Option<Wait> {
    let last_refusal = || events.iter().filter_map(|event| event.last_seen()).max();
    Some(Wait {
        pod: pod.key.clone(),
        workload: cluster.workload_of(pod),
        since: pod.created,
        until: pod.placed.or(pod.started).or_else(last_refusal),
        cause: cause(events),
        end: End::Placed(pod.node.clone()?),
        ended_by: None,
    })
}

fn gone(cluster: &Cluster, pod: &Key, events: &[&Event]) -> Wait {
    Wait {
        pod: pod.clone(),
        workload: workload_by_name(cluster, pod),
        since: events.iter().filter_map(|event| event.metadata.creation_timestamp.or(event.last_seen())).min(),
        until: events.iter().filter_map(|event| event.last_seen()).max(),
        cause: cause(events),
        end: End::Gone,
        ended_by: None,
    }
}

/// Of controllers that were refused their pods, and no longer are.
fn ended_refusals(cluster: &Cluster, waiting: &[Waiting]) -> Vec<Wait> {
    let refusals = cluster.objects().events.iter().filter(|event| event.reason == "FailedCreate");
    let by_controller = refusals.into_group_map_by(|event| event.involved_object.as_workload());
    let is_open = |id: &WorkloadId| waiting.iter().flat_map(|own| &own.uncreated).any(|own| own.controller == *id);
    let ended = by_controller.into_iter().filter(|(id, _)| !is_open(id) && !cluster.is_refused_pods(id));
    let describe = |(id, events): (WorkloadId, Vec<&Arc<Event>>)| {
        let last = events.iter().max_by_key(|event| event.last_seen())?;
        let made =
            cluster.owned_by(&id).iter().filter_map(|pod| pod.created).filter(|made| Some(*made) >= last.last_seen());
        let made = made.collect_vec();
        let why = last.message.split_once("is forbidden: ").map_or(last.message.as_str(), |(_, why)| why);
        Some(Wait {
            pod: id.key.clone(),
            since: events.iter().filter_map(|event| event.metadata.creation_timestamp.or(event.last_seen())).min(),
            until: made.iter().min().copied().or(last.last_seen()),
            cause: format!("not created: {why}"),
            end: End::Admitted(made.len()),
            ended_by: None,
            workload: cluster.parent_of(id),
        })
    };
    ended.filter_map(describe).collect()
}

/// The last change in its favour before it ended. This goes by the times alone.
fn ended_by<'a>(past: &'a Past, wait: &Wait) -> Option<&'a Change> {
    let until = wait.until?;
    let is_own = |change: &Change| change.object.as_workload() == wait.workload;
    let is_shrinking = |change: &Change| {
        matches!(change.what, What::Deleted) || matches!(change.what, What::Scaled { from, to } if to < from)
    };
    let takes_pods_away = |own: &&Change| is_own(own) && (is_shrinking(own) || matches!(own.what, What::Revised(_)));
    let mut meanwhile = past.until(until + TimeDelta::seconds(1)).take_while(|change| change.time > wait.since);
    match &wait.end {
        End::Placed(node) => {
            let is_opening = |change: &&Change| {
                use NodeChange::{Added, Labelled, Ready, Resized, Uncordoned, Untainted};
                matches!(
                    change.what,
                    What::Node(Added | Uncordoned | Untainted(_) | Ready | Labelled { .. } | Resized { .. })
                )
            };
            let of_node = past.of_object(&Kind::Node.reference(&Key::global(node)));
            let of_node = of_node
                .filter(|change| change.time > wait.since && change.time <= Some(until + TimeDelta::seconds(1)))
                .find(is_opening);
            of_node.or_else(|| {
                meanwhile.take_while(|change| change.time >= Some(until - RETRY_TIME)).find(|own| is_shrinking(own))
            })
        }
        End::Deleted => meanwhile.find(takes_pods_away),
        End::Admitted(_) => meanwhile.find(|own| {
            let is_near = own.object.namespace == wait.pod.namespace;
            is_near && (is_shrinking(own) || matches!(own.what, What::Policy { .. }))
        }),
        End::Gone => {
            let later =
                past.until(until + LONGEST_SILENCE).take_while(|own| own.time >= Some(until) && own.time > wait.since);
            later.filter(takes_pods_away).last()
        }
        End::Open | End::Uncreated(_) => None,
    }
}
