//! The changes that could be behind a workload's wait, before any is put to the test.

use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;

use super::change::{Change, Earlier, NodeChange, What};
use super::differences::bears_on_scheduling;
use super::former_hosts::{former_hosts, lost_label, required_labels};
use super::past::Past;
use super::rescales::REACTION;
use super::traces::UNKNOWN_BEFORE;
use crate::cluster::Cluster;
use crate::engine::{Evaluation, Profiles, SchedulingCycle};
use crate::model::{Kind, NodeSelector, OrderedBy, Pod, Text, Time, WorkloadId};

/// Even for a workload that has only just come, a change to a node this long before its wait is news.
const LOOKBACK: TimeDelta = TimeDelta::hours(1);
/// Objects that are applied together are made within about this long.
const ONE_APPLY: TimeDelta = TimeDelta::seconds(3);

/// One change, or the same change to several nodes.
pub type Candidate = Vec<Change>;

/// A workload that waits, and when it was last known to be fine.
pub struct Inquest<'a> {
    pub cluster: &'a Cluster,
    pub past: &'a Past,
    pub workload: &'a WorkloadId,
    /// The one that has waited longest. `None` if its pods can't be made.
    pub pod: Option<&'a Arc<Pod>>,
    pub since: Time,
    /// When one of its pods last got a node before that, or else when it was made.
    last_good: Time,
    evaluation: Option<Evaluation>,
}

impl<'a> Inquest<'a> {
    pub fn new(
        cluster: &'a Cluster,
        profiles: &Profiles,
        past: &'a Past,
        workload: &'a WorkloadId,
        since: Time,
    ) -> Self {
        let pod = cluster
            .pods_of(workload)
            .filter(|pod| pod.node.is_none() && pod.is_waiting())
            .min_by_key(|pod| pod.created);
        let earlier =
            cluster.pods_of(workload).filter(|pod| pod.node.is_some() && pod.created < Some(since - REACTION));
        let placed = earlier.filter_map(|pod| pod.placed.or(pod.created)).filter(|time| *time < since).max();
        let made = cluster.metadata_of(workload).and_then(|own| own.creation_timestamp).unwrap_or(since);
        let evaluation = pod.map(|pod| SchedulingCycle::new(cluster, profiles, pod).evaluate());
        Self { cluster, past, workload, pod, since, last_good: placed.unwrap_or(made + ONE_APPLY), evaluation }
    }

    fn after(&self, start: Time) -> impl Iterator<Item = &'a Change> + use<'a> {
        self.past.changes().iter().take_while(move |change| change.time > Some(start))
    }

    pub fn own_changes(&self) -> impl Iterator<Item = &'a Change> + use<'a> {
        self.past.of_object(&self.cluster.reference_to(self.workload))
    }

    /// Its scale-up, if that is what made the pod that waits. Several in a row count as one.
    pub fn own_growth(&self) -> Option<Change> {
        let is_for_pod = |change: &Change| {
            let (What::Scaled { from, to }, Some(time)) = (&change.what, change.time) else { return false };
            // A controller makes about twenty pods a second.
            let lag = REACTION + TimeDelta::seconds(i64::try_from(to.saturating_sub(*from) / 20).unwrap_or(0));
            let is_new_ordinal =
                self.pod.and_then(|pod| pod.ordinal()).is_some_and(|own| own >= *from && time > self.last_good);
            from < to && (is_new_ordinal || (time - REACTION..=time + lag).contains(&self.since))
        };
        let rescales = self.own_changes().filter(|own| matches!(own.what, What::Scaled { .. })).collect_vec();
        let first = rescales.iter().position(|own| is_for_pod(own))?;
        Some(joined(rescales[first], rescales[0]))
    }

    /// Changes to nodes and to what governs pods, the newest first.
    pub fn of_surroundings(&self) -> Vec<Candidate> {
        let start = self.last_good.min(self.since - LOOKBACK);
        let made = self.cluster.metadata_of(self.workload).and_then(|own| own.creation_timestamp);
        let is_in_the_way = |change: &&Change| match &change.what {
            What::Node(own) => self.is_against(&change.object.name, own),
            What::Policy { before, after } => {
                let is_near =
                    change.object.namespace.is_empty() || change.object.namespace == self.workload.key.namespace;
                // What was there when the workload came has not changed for it.
                let is_news = *before != Earlier::Absent || change.time > made.map(|made| made + ONE_APPLY);
                let is_admission = [Kind::Quota, Kind::LimitRange].iter().any(|kind| kind.is_named_by(&change.object));
                is_near && is_news && (is_admission || after.is_none() || *before != Earlier::Absent)
            }
            _ => false,
        };
        let mut all: Vec<Candidate> = Vec::new();
        for change in self.after(start).filter(is_in_the_way).cloned().chain(self.lost_labels(start)) {
            let is_alike = |known: &Change| matches!((&known.what, &change.what), (What::Node(a), What::Node(b)) if is_same_sort(a, b));
            match all.iter_mut().find(|group| is_alike(&group[0])) {
                Some(group) if group.iter().all(|known| known.object != change.object) => group.push(change),
                Some(_) => {}
                None => all.push(vec![change]),
            }
        }
        all
    }

    /// Whether it still stands, and is of a sort that keeps this pod off the node.
    fn is_against(&self, name: &Text, change: &NodeChange) -> bool {
        let Some(pod) = self.pod else { return false };
        let Some(info) = self.cluster.node(name) else { return matches!(change, NodeChange::Removed(Some(_))) };
        let node = &info.node;
        match change {
            NodeChange::Cordoned => node.spec.unschedulable,
            NodeChange::Unready => node.unready().is_some(),
            NodeChange::Tainted(taint) => {
                taint.repels()
                    && !taint.is_tolerated(&pod.spec.tolerations, self.cluster.features())
                    && node.spec.taints.iter().any(|own| own.timeless() == *taint)
            }
            // For a label that it needs, the pod tells what an unknown value would have to have been.
            NodeChange::Labelled { key, from: Earlier::Unknown, .. }
                if required_labels(pod).iter().any(|rule| rule.key == *key) =>
            {
                false
            }
            NodeChange::Labelled { key, to, .. } => node.labels().get(key) == to.as_ref() && reads_label(pod, key),
            NodeChange::Resized { to, .. } => node.status.allocatable == *to,
            _ => false,
        }
    }

    fn former_hosts(&self) -> Vec<Text> {
        let revised = self.own_changes().find(|own| matches!(own.what, What::Revised(_))).and_then(|own| own.time);
        self.pod.into_iter().flat_map(|pod| former_hosts(self.cluster, pod, revised)).collect()
    }

    /// A label that is taken off leaves no trace, and one that is overwritten none of its old value.
    fn lost_labels(&self, start: Time) -> Vec<Change> {
        let rules = self.pod.map(|pod| required_labels(pod)).unwrap_or_default();
        if rules.is_empty() {
            return Vec::new();
        }
        let hosts = self.former_hosts();
        let is_overwrite =
            |own: &&Change| matches!(own.what, What::Node(NodeChange::Labelled { from: Earlier::Unknown, .. }));
        let overwrites = self.after(start).filter(is_overwrite).collect_vec();
        // Where it is known which nodes it has used, no other is guessed to have had the label.
        let nodes =
            hosts.iter().chain(overwrites.iter().map(|own| &own.object.name).filter(|_| hosts.is_empty())).unique();
        let explain = |(node, rule)| {
            let lost = lost_label(self.cluster, node, rule)?;
            let written = overwrites.iter().find(|own| own.is_like(&lost));
            let doubt = if hosts.contains(node) { lost.doubt } else { written.map(|_| Some(UNKNOWN_BEFORE))? };
            Some(
                Change { time: written.and_then(|own| own.time), by: written.and_then(|own| own.by.clone()), ..lost }
                    .doubting(doubt),
            )
        };
        nodes.cartesian_product(&rules).filter_map(explain).collect()
    }

    /// Nodes that went unseen, so that nothing can be proven of them. First those that have had such a pod.
    pub fn vanished_nodes(&self) -> [Candidate; 2] {
        let is_gone = |name: &Text| self.pod.is_some() && self.cluster.node(name).is_none();
        let is_removal = |own: &&Change| matches!(own.what, What::Node(NodeChange::Removed(_)));
        let removal = |name: &Text, doubt| {
            let unseen = Change::of_node(name, None, NodeChange::Removed(None));
            let known = self.past.of_object(&unseen.object).find(is_removal).cloned().unwrap_or(unseen);
            (known.what == What::Node(NodeChange::Removed(None))).then(|| known.doubting(Some(doubt)))
        };
        let hosts = self.former_hosts().into_iter().filter(is_gone);
        let hosts = hosts.filter_map(|name| removal(&name, "it has run such a pod, but what it was like is unknown"));
        let others =
            self.after(self.last_good.max(self.since - LOOKBACK)).filter(is_removal).map(|own| &own.object.name);
        let others = others.chain(self.cluster.vanished_nodes()).unique().filter(|name| is_gone(name));
        [hosts.collect(), others.filter_map(|name| removal(name, "what it was like is unknown")).collect()]
    }

    /// Other workloads that have grown since, where that can matter to it. The nearest to the start of its wait first.
    pub fn of_neighbours(&self, max: usize) -> Vec<Candidate> {
        let has_grown = |change: &&Change| match &change.what {
            What::Created => true,
            What::Scaled { from, to } => from < to,
            What::Revised(own) => bears_on_scheduling(&own[0].template, &own[1].template),
            _ => false,
        };
        let recent = self.after(self.last_good).filter(has_grown);
        let recent =
            recent.ordered_by(|own| own.time.map(|time| (time > self.since + REACTION, (time - self.since).abs())));
        let distinct = recent.unique_by(|own| (&own.object, std::mem::discriminant(&own.what)));
        let rivals = distinct.filter(|own| self.is_rival(&own.object.as_workload())).take(max);
        let since_then = |change: &Change| {
            let is_rescale = |own: &&Change| own.time > Some(self.last_good) && matches!(own.what, What::Scaled { .. });
            let rescales = self.past.of_object(&change.object).filter(is_rescale).collect_vec();
            let ends = rescales.last().zip(rescales.first()).filter(|_| is_rescale(&change));
            ends.map_or_else(|| change.clone(), |(first, last)| joined(first, last))
        };
        let is_still_so = |own: &Change| !matches!(own.what, What::Scaled { from, to } if from >= to);
        rivals.map(since_then).filter(is_still_so).map(|change| vec![change]).collect()
    }

    /// Whether it has a pod on a node where only other pods are in the way, or else draws on the same quota.
    fn is_rival(&self, other: &WorkloadId) -> bool {
        let Some(evaluation) = &self.evaluation else {
            return other != self.workload && other.key.namespace == self.workload.key.namespace;
        };
        let is_crowded =
            |index| evaluation.rejections(index).iter().all(|own| own.reason.is_resolvable(self.cluster.features()));
        let mut nodes = self.cluster.pods_of(other).filter_map(|pod| self.cluster.node_index(pod.occupied_node()?));
        other != self.workload && nodes.any(is_crowded)
    }
}

/// A run of rescales as one, from the start of the first to the end of the last.
fn joined(first: &Change, last: &Change) -> Change {
    match (&first.what, &last.what) {
        (What::Scaled { from, .. }, What::Scaled { to, .. }) => {
            Change { what: What::Scaled { from: *from, to: *to }, ..first.clone() }
        }
        _ => first.clone(),
    }
}

fn is_same_sort(a: &NodeChange, b: &NodeChange) -> bool {
    a == b || matches!((a, b), (NodeChange::Removed(_), NodeChange::Removed(_)))
}

fn reads_label(pod: &Pod, key: &Text) -> bool {
    let (spec, affinity) = (&pod.spec, &pod.spec.affinity);
    let terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
    spec.node_selector.has(key)
        || affinity.node.required.iter().flat_map(NodeSelector::expressions).any(|rule| rule.key == *key)
        || terms
            .map(|term| &term.topology_key)
            .chain(spec.topology_spread_constraints.iter().map(|rule| &rule.topology_key))
            .contains(key)
        || pod.claims().next().is_some() && key.contains("zone")
}
