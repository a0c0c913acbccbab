//! Changes and waits on one axis.

mod waits;

pub use waits::{End, Wait};

use chrono::TimeDelta;
use itertools::Itertools;

use super::blame::{self, Blame};
use super::counsel::Budget;
use super::overview::Waiting;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::history::{Change, Past, Role, What};
use crate::model::{ControllerType, OrderBy, Text, Time, WorkloadId};
use crate::simulation::{CancelToken, Cancelled};

/// Like changes, or like waits of replicas, that lie this close together are one entry.
const TOGETHER: TimeDelta = TimeDelta::minutes(1);

pub struct Filter<'a> {
    /// `None` for all that is known.
    pub since: Option<Time>,
    pub namespace: Option<&'a Text>,
    pub target: Option<&'a WorkloadId>,
}

/// The oldest first, after any whose time is unknown.
#[derive(Debug)]
pub struct Timeline {
    pub since: Option<Time>,
    pub entries: Vec<Entry>,
    /// For how many stuck workloads the change that is to blame was not looked for.
    pub unblamed: usize,
}

/// Neither list is ever empty.
#[derive(Debug)]
pub enum Entry {
    /// With the workloads that are stuck for them.
    Changes(Vec<Change>, Vec<WorkloadId>),
    Waits(Vec<Wait>),
}

impl Entry {
    pub fn start(&self) -> Option<Time> {
        match self {
            Self::Changes(changes, _) => changes.first()?.time,
            Self::Waits(waits) => waits.first()?.since,
        }
    }
}

impl Timeline {
    /// `waiting` are those that pass the filter.
    pub fn of(
        cluster: &Cluster,
        profiles: &Profiles,
        waiting: &[Waiting],
        filter: &Filter<'_>,
        token: &CancelToken,
    ) -> Result<Self, Cancelled> {
        let past = Past::back_to(cluster, filter.since);
        let blame = blame::for_all(cluster, profiles, &past, waiting, Budget::REPORT.blamed, token)?;
        let unblamed = waiting.iter().filter(|own| own.stuck_count() > 0).count().saturating_sub(blame.len());
        let mut waits = waits::all(cluster, &past, waiting, cluster.coverage.as_of);
        waits.retain(|wait| filter.takes_wait(wait));
        waits.order_by(|wait| {
            (wait.workload.clone(), wait.until.is_some(), wait.cause.clone(), wait.since, wait.pod.clone())
        });

        // A change that bears on a wait is shown whatever it is to, and however old.
        let blamed = blame.values().flatten().flat_map(|trigger| &trigger.changes);
        let telling = blamed.chain(waits.iter().filter_map(|wait| wait.ended_by.as_ref())).collect_vec();
        let is_telling = |change: &Change| telling.iter().any(|own| own.covers(change));
        // Blame may have found out what a node was like before.
        let best_known = |change: &Change| {
            let mut of_nodes = telling.iter().copied().filter(|own| matches!(own.what, What::Node(_)));
            of_nodes.find(|own| own.covers(change)).unwrap_or(change).clone()
        };
        let shown = past.changes().iter().rev().filter(|own| filter.takes_change(own) || is_telling(own));
        let mut changes = shown.map(best_known).collect_vec();
        for inferred in &telling {
            if !past.of_object(&inferred.object).any(|own| inferred.covers(own)) && !changes.contains(inferred) {
                changes.push((*inferred).clone());
            }
        }
        changes.order_by(|change| change.time);

        let is_like_change = |a: &Change, b: &Change| {
            matches!(a.what, What::Node(_) | What::Created)
                && a.what == b.what
                && is_telling(a) == is_telling(b)
                && is_near(a.time, b.time)
        };
        let is_like_wait = |a: &Wait, b: &Wait| {
            (&a.workload, &a.cause) == (&b.workload, &b.cause) && is_near(a.since, b.since) && is_near(a.until, b.until)
        };
        let changes =
            changes.chunk_by(is_like_change).map(|alike| Entry::Changes(alike.to_vec(), victims(&blame, alike)));
        let mut entries =
            changes.chain(waits.chunk_by(is_like_wait).map(|alike| Entry::Waits(alike.to_vec()))).collect_vec();
        entries.order_by(Entry::start);
        Ok(Self { since: filter.since, entries, unblamed })
    }
}

fn is_near(a: Option<Time>, b: Option<Time>) -> bool {
    a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() <= TOGETHER)
}

fn victims(blame: &Blame, changes: &[Change]) -> Vec<WorkloadId> {
    let is_among = |blamed: &Change| changes.iter().any(|own| blamed.covers(own));
    let stuck = blame.iter().filter(|(_, triggers)| {
        triggers.iter().any(|own| own.role != Role::Occasion && own.changes.iter().any(is_among))
    });
    stuck.map(|(id, _)| id.clone()).sorted().collect()
}

impl Filter<'_> {
    fn takes_wait(&self, wait: &Wait) -> bool {
        wait.until.is_none_or(|until| Some(until) >= self.since)
            && self.namespace.is_none_or(|namespace| wait.pod.namespace == *namespace)
            && self.target.is_none_or(|id| wait.workload == *id)
    }

    fn takes_change(&self, change: &Change) -> bool {
        let object = &change.object;
        let is_shown = match self.target {
            Some(id) => object.as_workload() == *id,
            // Jobs come and go all the time.
            None => {
                self.namespace.is_none_or(|own| object.namespace.is_empty() || object.namespace == *own)
                    && object.as_workload().controller_type() != ControllerType::Job
            }
        };
        is_shown && change.time >= self.since
    }
}
