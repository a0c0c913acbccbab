//! Changes to a workload's replicas, which no object keeps. They are read from events, or else from its pods' ages.

use chrono::TimeDelta;
use itertools::Itertools;

use super::change::{Change, What};
use crate::cluster::Cluster;
use crate::model::{
    Event, FieldManager, Kind, OrderedBy, REVISION_LABEL, Text, Time, Workload, WorkloadId, WorkloadKind,
};
use crate::words::quote;

/// A controller acts on a change within about this long.
pub const REACTION: TimeDelta = TimeDelta::seconds(2);
/// Even an ordered StatefulSet makes its next pod within about this long.
const LONGEST_PAUSE: TimeDelta = TimeDelta::minutes(2);

/// What a Deployment says that it did to one of its ReplicaSets.
struct Resize<'a> {
    time: Time,
    set: &'a str,
    from: usize,
    to: usize,
}

/// The oldest first.
pub fn rescales(cluster: &Cluster, id: &WorkloadId, workload: &Workload) -> Vec<Change> {
    let events = Kind::of_workload(&id.kind)
        .into_iter()
        .flat_map(|kind| cluster.events_about(kind, &id.key, workload.metadata.uid));
    let resizes = events.filter_map(|event| Resize::read(event)).ordered_by(|own| own.time).collect_vec();
    let scaled = |time, from, to| Change::new(cluster.reference_to(id), Some(time), What::Scaled { from, to });
    let mut all = resizes
        .iter()
        .enumerate()
        .filter(|(index, _)| is_rescale(cluster, id, &resizes, *index))
        .map(|(_, own)| scaled(own.time, own.from, own.to))
        .collect_vec();
    let writer = workload.metadata.managed_fields.iter().find(|entry| entry.owns("replicas"));
    if resizes.is_empty()
        && let Some((time, from)) = writer.and_then(|writer| last_burst(cluster, id, workload, writer))
    {
        let change = scaled(time, from, workload.wanted(&id.kind));
        all.push(change.doubting(Some("the earlier number goes by its pods' ages")));
    }
    let last = all.len().saturating_sub(1);
    for (index, change) in all.iter_mut().enumerate() {
        change.by = autoscaler_behind(cluster, id, change).or_else(|| {
            writer
                .filter(|_| {
                    index == last && matches!(change.what, What::Scaled { to, .. } if to == workload.wanted(&id.kind))
                })?
                .author()
                .cloned()
        });
    }
    all
}

impl<'a> Resize<'a> {
    /// From `Scaled up replica set web-5d from 2 to 9`. Before 1.32 the two numbers are the other way round.
    fn read(event: &'a Event) -> Option<Self> {
        let message = Some(&event.message).filter(|_| event.reason == "ScalingReplicaSet")?;
        let number = |lead| quote::word_after(message, lead).and_then(|word| word.parse().ok());
        let set = quote::word_after(message, "replica set ")?;
        // A new ReplicaSet's first size came without the word.
        Some(Self { time: event.last_seen()?, set, from: number(" from ").unwrap_or(0), to: number(" to ")? })
    }
}

/// A rollout resizes ReplicaSets too, but while another has pods, or just after or before that has none.
fn is_rescale(cluster: &Cluster, id: &WorkloadId, all: &[Resize<'_>], index: usize) -> bool {
    let (own, earlier, later) = (&all[index], &all[..index], &all[index + 1..]);
    let stored = |set: &str| cluster.objects().replica_sets.get(&id.key.sibling(&set.into()));
    let had_pods = |set: &str| {
        let last = earlier.iter().rfind(|other| other.set == set).map(|other| other.to);
        let next = later.iter().find(|other| other.set == set).map(|other| other.from);
        let now = || stored(set).map(|set| set.wanted(&WorkloadKind::ReplicaSet));
        last.max(next.or_else(now)) > Some(0)
    };
    let revisions = cluster.revisions(id);
    let mut sets = revisions.iter().map(|other| other.name.as_str()).chain(all.iter().map(|other| other.set));
    let is_in_turn = |other: &Resize<'_>| other.set != own.set && (own.time - other.time).abs() <= REACTION;
    if sets.any(|set| set != own.set && had_pods(set)) || all.iter().any(is_in_turn) {
        return false;
    }
    // A Deployment that recreates its pods has none for a while.
    let is_old = || {
        stored(own.set)
            .and_then(|set| set.metadata.creation_timestamp)
            .is_some_and(|made| own.time - made > LONGEST_PAUSE)
    };
    match (own.from, own.to) {
        (0, _) => earlier.last().map_or_else(is_old, |last| last.set == own.set),
        (_, 0) => later.first().is_none_or(|next| next.set == own.set),
        _ => true,
    }
}

/// When its newest pods began to be made, and how many it had before, if the write to its replicas may have done that.
fn last_burst(cluster: &Cluster, id: &WorkloadId, workload: &Workload, writer: &FieldManager) -> Option<(Time, usize)> {
    let pods = cluster.pods_of(id).filter(|pod| !pod.is_terminating() && !pod.is_finished());
    let pods = pods.ordered_by(|pod| pod.created).collect_vec();
    // In a rollout, the new pods are those of the new template.
    if !pods.iter().map(|pod| (&pod.owner, pod.labels.get(REVISION_LABEL))).all_equal() {
        return None;
    }
    let times = pods.iter().map(|pod| pod.created).collect::<Option<Vec<_>>>()?;
    let pause = ((*times.last()? - *times.first()?) / 10).clamp(REACTION, LONGEST_PAUSE);
    let start = match writer.time {
        Some(written) => {
            times.iter().position(|time| *time >= written).filter(|start| times[*start] - written <= REACTION)?
        }
        None => (1..times.len()).rfind(|index| times[*index] - times[index - 1] > pause)?,
    };
    // A set that grows adds its highest ordinals.
    let is_on_top = pods[start..].iter().filter_map(|pod| pod.ordinal()).all(|ordinal| ordinal >= start);
    (start > 0 && is_on_top && start < workload.wanted(&id.kind)).then(|| (times[start], start))
}

fn autoscaler_behind(cluster: &Cluster, id: &WorkloadId, change: &Change) -> Option<Text> {
    let (hpa, What::Scaled { to, .. }) = (cluster.hpa_of(id)?, &change.what) else { return None };
    let size = to.to_string();
    let mut events = cluster.events_about(Kind::Hpa, &hpa.metadata.key(), hpa.metadata.uid);
    let is_its_word = events.any(|event| quote::word_after(&event.message, "New size: ") == Some(&size));
    is_its_word.then(|| format!("HorizontalPodAutoscaler {}", hpa.metadata.name).into())
}
