//! The `timeline` report.

use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Span, Table, Tone};
use super::heading::preamble;
use super::json::Envelope;
use super::triggers::ChangeJson;
use crate::cluster::{Cluster, Gap};
use crate::history::{Change, author, predicate, summary, summary_of_all};
use crate::model::{Kind, Text, Time};
use crate::runtime::Snapshot;
use crate::views::timeline::{End, Entry, Timeline, Wait};
use crate::words::{self, age, agree, count, timestamp};

/// An entry, as a row has it.
pub struct EntryText {
    pub time: String,
    pub sort: Span,
    pub detail: String,
}

impl EntryText {
    pub fn new(entry: &Entry, now: Time) -> Self {
        let format = |time: Time| time.format(if time.date_naive() == now.date_naive() { "%T" } else { "%b %-d %R" });
        let (sort, detail) = match entry {
            Entry::Changes(changes, victims) if victims.is_empty() => (Tone::Dim.on("change"), changed(changes)),
            Entry::Changes(changes, victims) => {
                let is_proven = changes.iter().any(|own| own.doubt.is_none());
                let (sort, lead) = if is_proven { ("cause", "To blame for") } else { ("suspect", "It may be why") };
                let end = if is_proven { "" } else { agree(victims.len(), " waits", " wait") };
                (Tone::Warn.on(sort), format!("{}. {lead} {}{end}", changed(changes), words::some(victims, 2)))
            }
            Entry::Waits(waits) if waits.iter().all(|own| own.until.is_none()) => {
                (Tone::Bad.on("waits"), waited(waits, now))
            }
            Entry::Waits(waits) => (Tone::Good.on("waited"), waited(waits, now)),
        };
        Self { time: entry.start().map_or_else(|| "unknown".to_owned(), |time| format(time).to_string()), sort, detail }
    }
}

fn changed(changes: &[Change]) -> String {
    summary_of_all(&changes.iter().collect_vec(), None) + &by(changes)
}

fn by(changes: &[Change]) -> String {
    changes.first().and_then(|own| own.by.as_ref()).map(|by| format!(" (by {})", author(by))).unwrap_or_default()
}

/// An entry for a narrow table: the namespace, the name, and what happened.
pub fn columns(entry: &Entry, now: Time) -> [String; 3] {
    match entry {
        Entry::Changes(changes, _) => {
            let Some(Change { object, .. }) = changes.first() else { return Default::default() };
            let name = match changes.len() {
                1 if Kind::Node.is_named_by(object) => object.name.to_string(),
                1 => object.as_workload().local_name(),
                several if Kind::Node.is_named_by(object) => count(several, "node"),
                several => count(several, "workload"),
            };
            let namespace = changes.iter().map(|own| &own.object.namespace).all_equal_value();
            let what = predicate(&changes.iter().collect_vec()) + &by(changes);
            [namespace.map(ToString::to_string).unwrap_or_default(), name, what]
        }
        Entry::Waits(waits) => waits.first().map_or_else(Default::default, |first| {
            [first.workload.key.namespace.to_string(), first.workload.local_name(), course(first, waits, now)]
        }),
    }
}

/// For like waits of one workload.
pub fn waited(waits: &[Wait], now: Time) -> String {
    waits.first().map(|first| format!("{}, {}", first.workload, course(first, waits, now))).unwrap_or_default()
}

/// How many waited, for how long, why, and how it ended.
fn course(first: &Wait, waits: &[Wait], now: Time) -> String {
    let pods = waits
        .iter()
        .map(|own| if let End::Uncreated(count) | End::Admitted(count @ 1..) = own.end { count } else { 1 })
        .sum();
    let until = waits.iter().filter_map(|own| own.until).max();
    let length = match (age(first.since, until.unwrap_or(now)), &first.end) {
        (_, End::Gone) if until.zip(first.since).is_none_or(|(until, since)| (until - since).num_seconds() == 0) => {
            "an unknown time".to_owned()
        }
        (length, End::Gone) => format!("at least {length}"),
        (length, _) => length,
    };
    let end = ending(waits).map(|end| format!(". Then {end}")).unwrap_or_default();
    format!("{} for {length}: {}{end}", count(pods, "pod"), first.cause)
}

/// A clause, for those that are over.
fn ending(waits: &[Wait]) -> Option<String> {
    let nodes = waits.iter().filter_map(|own| if let End::Placed(node) = &own.end { Some(node) } else { None });
    let fate = match waits.first()?.end {
        End::Open | End::Uncreated(_) => return None,
        End::Placed(_) => format!("placed on {}", words::some(nodes.unique(), 2)),
        End::Admitted(0) => "no longer wanted".to_owned(),
        End::Admitted(_) => "created".to_owned(),
        End::Deleted => "deleted".to_owned(),
        End::Gone => "gone".to_owned(),
    };
    let change = waits.iter().find_map(|own| own.ended_by.as_ref());
    Some(change.map_or_else(|| fate.clone(), |change| format!("{fate}, after {}", summary(change))))
}

/// Where the past is unknown, each a sentence.
pub fn blind_spots(cluster: &Cluster, timeline: &Timeline) -> Vec<String> {
    let unblamed = (timeline.unblamed > 0).then(|| {
        let workloads = count(timeline.unblamed, "less urgent workload");
        format!("For {workloads}, no change to blame was looked for; `unpend timeline` with a name does that.")
    });
    unblamed.into_iter().chain(unseen(cluster, timeline.since)).collect()
}

fn unseen(cluster: &Cluster, since: Option<Time>) -> Vec<String> {
    let (objects, coverage) = (cluster.objects(), &cluster.coverage);
    if cluster.history.since.is_some_and(|whole| since.is_some_and(|since| whole <= since)) {
        return Vec::new();
    }
    let before = cluster.history.since.map_or_else(
        || "It is read from traces".to_owned(),
        |whole| format!("Before {}, it is read from traces", timestamp(whole)),
    );
    let mut all = vec![format!("{before}, so what was undone or deleted again may be missing.")];
    all.push(match objects.events.iter().filter_map(|event| event.last_seen()).min() {
        Some(oldest) => {
            format!("Rescales and ended waits go by events, of which the oldest is from {}.", timestamp(oldest))
        }
        None => "There are no events to tell of rescales and ended waits.".to_owned(),
    });
    let is_unseen = |kind| coverage.gap(kind).is_some_and(|gap| *gap != Gap::NotServed);
    let has_sets = !objects.stateful_sets.is_empty() || !objects.daemon_sets.is_empty();
    for kind in [Some(Kind::ReplicaSet), has_sets.then_some(Kind::ControllerRevision)].into_iter().flatten() {
        all.extend(
            is_unseen(kind).then(|| format!("Without {}s, their earlier templates are unknown.", kind.api().kind)),
        );
    }
    all
}

fn tally(timeline: &Timeline) -> String {
    let waits = timeline.entries.iter().filter(|entry| matches!(entry, Entry::Waits(_))).count();
    let since = timeline.since.map(|since| format!(" since {}", timestamp(since))).unwrap_or_default();
    format!("{} and {}{since}", count(timeline.entries.len() - waits, "change"), count(waits, "wait"))
}

pub fn document(snapshot: &Snapshot, timeline: &Timeline) -> Document {
    let mut document = preamble(snapshot, &tally(timeline));
    let mut table = Table::new(["UTC", "WHAT", "DETAIL"]);
    for EntryText { time, sort, detail } in timeline.entries.iter().map(|own| EntryText::new(own, snapshot.now())) {
        table.row([time.into(), sort, detail.into()]);
    }
    document.table(table);
    let unknown = blind_spots(&snapshot.cluster, timeline);
    if !unknown.is_empty() {
        document.labelled(Tone::Dim.on("The past"), Tone::Dim.on(unknown.join(" ")));
    }
    document
}

pub fn json(snapshot: &Snapshot, timeline: &Timeline) -> impl Serialize + use<> {
    #[derive(Serialize)]
    struct Body {
        since: Option<Time>,
        changes: Vec<BlamedJson>,
        waits: Vec<WaitJson>,
        unknown: Vec<String>,
    }

    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct BlamedJson {
        #[serde(flatten)]
        change: ChangeJson,
        blamed_for: Vec<String>,
    }

    let (mut changes, mut waits) = (Vec::new(), Vec::new());
    for entry in &timeline.entries {
        match entry {
            Entry::Changes(own, victims) => changes.extend(own.iter().map(|change| BlamedJson {
                change: change.into(),
                blamed_for: victims.iter().map(ToString::to_string).collect(),
            })),
            Entry::Waits(own) => waits.extend(own.iter().map(WaitJson::from)),
        }
    }
    let unknown = blind_spots(&snapshot.cluster, timeline);
    Envelope::new(snapshot, Body { since: timeline.since, changes, waits, unknown })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WaitJson {
    namespace: Text,
    name: Text,
    workload: String,
    since: Option<Time>,
    until: Option<Time>,
    cause: String,
    node: Option<Text>,
    end: Option<String>,
    ended_by: Option<ChangeJson>,
}

impl From<&Wait> for WaitJson {
    fn from(wait: &Wait) -> Self {
        Self {
            namespace: wait.pod.namespace.clone(),
            name: wait.pod.name.clone(),
            workload: wait.workload.local_name(),
            since: wait.since,
            until: wait.until,
            cause: wait.cause.clone(),
            node: if let End::Placed(node) = &wait.end { Some(node.clone()) } else { None },
            end: ending(std::slice::from_ref(wait)),
            ended_by: wait.ended_by.as_ref().map(Into::into),
        }
    }
}
