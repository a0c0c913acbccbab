//! All the changes that are known, from every source.

use chrono::TimeDelta;
use foldhash::HashMap;

use super::change::{Change, What};
use super::{recorded, traces};
use crate::cluster::Cluster;
use crate::model::{Key, OrderBy, Reference, Time};

/// The server's clock and unpend's may differ, and a controller may be slow.
const SLACK: TimeDelta = TimeDelta::seconds(30);
/// A workload that has been there for this long is part of the scenery, and is not blamed for having come.
const OLD_NEWS: TimeDelta = TimeDelta::days(7);

#[derive(Debug, Default)]
pub struct Past {
    /// The newest first, and those without a time last.
    changes: Vec<Change>,
    by_object: HashMap<Key, Vec<usize>>,
}

impl Past {
    pub fn of(cluster: &Cluster) -> Self {
        Self::back_to(cluster, Some(cluster.coverage.as_of))
    }

    /// With the arrivals of nodes and workloads from a little before `since`, or with all.
    pub fn back_to(cluster: &Cluster, since: Option<Time>) -> Self {
        let horizon = since.and_then(|since| since.checked_sub_signed(OLD_NEWS));
        let mut past = Self::indexed(traces::all(cluster, horizon));
        let mut unmatched = vec![true; past.changes.len()];
        for record in &cluster.history.records {
            let [since, until] = record.span;
            for seen in recorded::changes(record) {
                let is_same = |position: &&usize| {
                    let traced = &past.changes[**position];
                    unmatched[**position]
                        && traced.is_like(&seen)
                        && traced.time.is_some_and(|time| (since - SLACK..=until + SLACK).contains(&time))
                };
                match past.by_object.get(&seen.object.key()).and_then(|all| all.iter().rfind(is_same)) {
                    Some(position) => {
                        unmatched[*position] = false;
                        merge(&mut past.changes[*position], seen);
                    }
                    None => past.changes.push(seen),
                }
            }
        }
        Self::indexed(past.changes)
    }

    fn indexed(mut changes: Vec<Change>) -> Self {
        // Of two in one second, the one that was found later has happened later.
        changes.reverse();
        changes.order_by(|change| std::cmp::Reverse(change.time));
        let mut by_object = HashMap::<_, Vec<_>>::default();
        for (position, change) in changes.iter().enumerate() {
            by_object.entry(change.object.key()).or_default().push(position);
        }
        Self { changes, by_object }
    }

    /// The newest first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The newest first.
    pub fn until(&self, end: Time) -> impl Iterator<Item = &Change> {
        self.changes[self.changes.partition_point(|change| change.time > Some(end))..].iter()
    }

    /// The newest first.
    pub fn of_object<'a>(&'a self, object: &Reference) -> impl Iterator<Item = &'a Change> + use<'a> {
        let (positions, kind) = (self.by_object.get(&object.key()), object.kind.clone());
        positions
            .into_iter()
            .flatten()
            .map(|position| &self.changes[*position])
            .filter(move |own| own.object.kind == kind)
    }
}

/// A trace has the server's time and a revision's number, and a record has what was there before.
fn merge(traced: &mut Change, seen: Change) {
    traced.by = traced.by.take().or(seen.by);
    if !matches!(traced.what, What::Revised(_))
        && (traced.doubt.is_some() || !matches!(traced.what, What::Scaled { .. }))
    {
        (traced.what, traced.doubt) = (seen.what, None);
    }
}
