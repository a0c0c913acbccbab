//! Before and after.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::decision::{Action, Arrival, EvictionDenial, Held, JobFailure, Note};
use super::driver::Simulation;
use super::journal::Journal;
use super::refusal::Refusal;
use crate::addons::Queues;
use crate::addons::autoscaling::Forecast;
use crate::addons::queueing::{Group, Outcome, Outlook};
use crate::cluster::Cluster;
use crate::engine::spread_counts;
use crate::model::{ControllerType, Key, OrderedBy, Pod, Resources, Taint, Text, Time, WorkloadId};

/// Counting a spread walks every node, so it is done for no more workloads than anyone would read.
const MAX_SKEWS: usize = 50;

/// A replacement has another name, so the pods that a workload lost are paired with those that it gained.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub moved: Vec<Move>,
    /// Replaced on the node where they were.
    pub restarted: usize,
    /// Were waiting, and now have a node.
    pub freed: Vec<Move>,
    /// New pods that have a node.
    pub added: Vec<Arc<Pod>>,
    pub newly_stuck: Vec<Arc<Pod>>,
    pub still_stuck: usize,
    /// Gone, with nothing to replace them.
    pub lost: Vec<Arc<Pod>>,
    /// Still where a drain or an eviction found them.
    pub blocked: Vec<(Arc<Pod>, EvictionDenial)>,
    /// How many pods each workload lacks because the API server refuses them.
    pub refused: Vec<(WorkloadId, usize, Refusal)>,
    pub held: Vec<Held>,
    pub failed_jobs: Vec<(WorkloadId, JobFailure)>,
    /// The workloads that had no ready pod at some point of a rollout.
    pub outages: Vec<WorkloadId>,
    /// Rollouts that came to a halt, with how many replicas are up to date and running, and of how many.
    pub stalled: Vec<(WorkloadId, usize, usize)>,
    /// The refused and stalled workloads that were so before the scenario too.
    pub as_before: Vec<WorkloadId>,
    /// Budgets that a rollout, a deletion or preemption went below.
    pub broken_budgets: Vec<Key>,
    pub new_nodes: Vec<Arrival>,
    /// What the queues have done with whole jobs, in order.
    pub jobs: Vec<(WorkloadId, Outcome)>,
    /// The groups of those that wait in the end.
    pub queued: Vec<Arc<Group>>,
    /// A group that still waits, and that the model may be wrong about.
    pub doubtful: Option<Arc<Group>>,
    /// Before, and after.
    pub capacity: [UsableCapacity; 2],
    pub skews: Vec<SkewChange>,
    pub notes: Vec<Note>,
    /// That of the snapshot, as nothing takes time in a simulation.
    pub time: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub before: Arc<Pod>,
    pub after: Arc<Pod>,
}

/// Of the nodes that are up and not cordoned.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UsableCapacity {
    pub nodes: usize,
    pub allocatable: Resources,
    pub requested: Resources,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkewChange {
    pub workload: WorkloadId,
    pub topology_key: Text,
    pub max_skew: i32,
    pub before: i64,
    pub after: i64,
}

/// The pods of one workload that a scenario touched.
#[derive(Default)]
struct Turnover {
    gone: Vec<Arc<Pod>>,
    new: Vec<Arc<Pod>>,
}

impl Summary {
    pub fn new(start: &Simulation, end: &Simulation, journals: &[&Journal]) -> Self {
        let mut summary = Self::of_pods(start, end, journals);
        summary.capacity = [UsableCapacity::of(start.cluster()), UsableCapacity::of(end.cluster())];
        summary.set_apart_queued(end.cluster());
        summary.as_before = summary.troubled_in(start.cluster());
        let placed = summary.moved.iter().chain(&summary.freed).map(|pair| &pair.after).chain(&summary.added);
        let spreading =
            summary.newly_stuck.iter().chain(placed).filter(|pod| !pod.spec.topology_spread_constraints.is_empty());
        let examples = spreading.map(|pod| (end.cluster().workload_of(pod), pod)).unique_by(|(id, _)| id.clone());
        summary.skews = examples.take(MAX_SKEWS).flat_map(|(id, pod)| skews(start, end, &id, pod)).collect();
        summary
    }

    /// All but capacity and skew.
    pub fn of_pods(start: &Simulation, end: &Simulation, journals: &[&Journal]) -> Self {
        let before = start.cluster();
        let after = end.cluster();
        let mut summary = Self {
            refused: end.refusals().collect(),
            held: end.controllers.held(after).collect(),
            failed_jobs: end.controllers.failed_jobs().collect(),
            outages: journals.iter().flat_map(|journal| &journal.outages).unique().cloned().collect(),
            stalled: end.controllers.stalled_rollouts(after).collect(),
            broken_budgets: journals.iter().flat_map(|journal| &journal.broken_budgets).unique().cloned().collect(),
            new_nodes: journals.iter().flat_map(|journal| &journal.arrivals).cloned().collect(),
            jobs: journals.iter().flat_map(|journal| &journal.jobs).cloned().collect(),
            time: after.coverage.as_of,
            ..Self::default()
        };
        for note in journals.iter().flat_map(|journal| &journal.notes) {
            if !summary.notes.contains(note) {
                summary.notes.push(note.clone());
            }
        }

        let mut turnovers = BTreeMap::<WorkloadId, Turnover>::new();
        let mut seen = foldhash::HashSet::default();
        for decision in journals.iter().flat_map(|journal| &journal.decisions).rev() {
            let pod = &decision.pod;
            if !seen.insert(&pod.key) {
                continue;
            }
            let old = before.pod(&pod.key);
            let new = after.pod(&pod.key);
            match &decision.action {
                Action::Blocked(obstacle) if new.is_some() => summary.blocked.push((pod.clone(), obstacle.clone())),
                Action::Removed { lost: true, .. } => summary.lost.push(pod.clone()),
                Action::Refused(refusal) if pod.owner.is_none() => {
                    summary.refused.push((after.workload_of(pod), 1, refusal.clone()));
                }
                _ => {}
            }
            let is_blocked = matches!(decision.action, Action::Blocked(_)) && !pod.is_terminating();
            if !is_blocked && !old.zip(new).is_some_and(|(old, new)| Arc::ptr_eq(old, new)) {
                let turnover = turnovers.entry(after.workload_of(pod)).or_default();
                turnover.gone.extend(old.cloned());
                turnover.new.extend(new.filter(|pod| !pod.is_terminating()).cloned());
            }
        }
        summary.blocked.reverse();
        summary.lost.reverse();
        for turnover in turnovers.into_values() {
            summary.pair(turnover);
        }
        summary.still_stuck = after.unplaced_count().saturating_sub(summary.newly_stuck.len());
        summary
    }

    /// Pods that wait their turn are not stuck.
    fn set_apart_queued(&mut self, after: &Cluster) {
        let groups = Queues::of(after, &Forecast::default(), after.coverage.as_of).groups;
        let waiting = groups.into_iter().filter(|group| group.outlook != Outlook::Released).collect_vec();
        let patient = waiting.iter().filter(|group| !group.is_stuck()).flat_map(|group| &group.unplaced);
        let mut patient: foldhash::HashSet<&Key> = patient.map(|pod| &pod.key).collect();
        for pod in &self.newly_stuck {
            patient.remove(&pod.key);
        }
        self.still_stuck = self.still_stuck.saturating_sub(patient.len());
        self.doubtful = waiting.iter().find(|group| !group.doubts.is_empty()).cloned();
        let touched: foldhash::HashSet<&WorkloadId> = self.jobs.iter().map(|(job, _)| job).collect();
        self.queued = waiting.iter().filter(|group| touched.contains(&group.job)).cloned().collect();
    }

    /// Those that had to make room or were stopped, each with the job that took its quota.
    pub fn evicted_jobs(&self) -> impl Iterator<Item = (&WorkloadId, Option<&WorkloadId>)> {
        self.jobs.iter().filter_map(|(job, outcome)| match outcome {
            Outcome::Evicted(by) => Some((job, by.as_ref())),
            _ => None,
        })
    }

    /// Each with the flavors that it has got.
    pub fn admitted_jobs(&self) -> impl Iterator<Item = (&WorkloadId, &[Text])> {
        self.jobs.iter().filter_map(|(job, outcome)| match outcome {
            Outcome::Admitted(flavors) => Some((job, &flavors[..])),
            _ => None,
        })
    }

    /// Whether something that should happen doesn't, apart from pods that fit nowhere.
    pub fn is_held_up(&self) -> bool {
        // Other kinds stall only on a pod that isn't ready, which it may yet become.
        let never_ends = |(id, ..): &(WorkloadId, usize, usize)| id.controller_type() == ControllerType::Deployment;
        let is_refusal = |note: &Note| matches!(note, Note::ObjectRefused(..));
        !(self.blocked.is_empty() && self.refused.is_empty() && self.held.is_empty() && self.failed_jobs.is_empty())
            || self.stalled.iter().any(never_ends)
            || self.notes.iter().any(is_refusal)
            || self.queued.iter().any(|group| group.is_stuck())
    }

    fn troubled_in(&self, before: &Cluster) -> Vec<WorkloadId> {
        let was_stalled = |id: &&WorkloadId| {
            before.pods_of(id).any(|pod| pod.is_waiting()) && !before.pods_of(id).map(|pod| &pod.owner).all_equal()
        };
        let short = if self.refused.is_empty() { Vec::new() } else { before.missing_pods() };
        let was_refused = |id: &&WorkloadId| short.iter().any(|entry| entry.workload == **id);
        let stalled = self.stalled.iter().map(|(id, ..)| id).filter(was_stalled);
        stalled.chain(self.refused.iter().map(|(id, ..)| id).filter(was_refused)).cloned().collect()
    }

    fn pair(&mut self, Turnover { gone, new }: Turnover) {
        let split =
            |pods: Vec<Arc<Pod>>| -> (Vec<_>, Vec<_>) { pods.into_iter().rev().partition(|pod| pod.node.is_some()) };
        let ((mut left, mut waited), (mut placed, mut stuck)) = (split(gone), split(new));
        pair_off(&mut waited, &mut stuck, |pod| pod.key.clone());
        self.freed.extend(pair_off(&mut waited, &mut placed, |pod| pod.key.clone()));
        let mut replaced = pair_off(&mut left, &mut placed, |pod| pod.key.clone());
        pair_off(&mut waited, &mut stuck, |_| ());
        self.freed.extend(pair_off(&mut waited, &mut placed, |_| ()));
        replaced.extend(pair_off(&mut left, &mut placed, |pod| pod.node.clone()));
        replaced.extend(pair_off(&mut left, &mut placed, |_| ()));
        let (stayed, moved): (Vec<_>, Vec<_>) =
            replaced.into_iter().partition(|pair| pair.before.node == pair.after.node);
        self.restarted += stayed.len();
        self.moved.extend(moved);
        self.added.extend(placed);
        self.newly_stuck.extend(stuck);
    }
}

/// Takes the pods that agree in `key` out of both lists, in pairs.
fn pair_off<K: Ord>(before: &mut Vec<Arc<Pod>>, after: &mut Vec<Arc<Pod>>, key: impl Fn(&Pod) -> K) -> Vec<Move> {
    let mut pairs = Vec::new();
    if before.is_empty() || after.is_empty() {
        return pairs;
    }
    let sorted = |pods: &mut Vec<Arc<Pod>>| std::mem::take(pods).into_iter().ordered_by(|pod| key(pod));
    for merged in sorted(before).merge_join_by(sorted(after), |old, new| key(old).cmp(&key(new))) {
        match merged {
            itertools::EitherOrBoth::Both(before, after) => pairs.push(Move { before, after }),
            itertools::EitherOrBoth::Left(old) => before.push(old),
            itertools::EitherOrBoth::Right(new) => after.push(new),
        }
    }
    pairs
}

fn skews(start: &Simulation, end: &Simulation, workload: &WorkloadId, pod: &Pod) -> Vec<SkewChange> {
    let counts = |simulation: &Simulation, pod: &Pod| {
        let context = simulation.profiles().judging(pod).context(simulation.cluster(), pod);
        let all = [true, false].into_iter().flat_map(|hard| spread_counts(&context, hard));
        all.map(|counts| (counts.skew(), counts.constraint)).collect_vec()
    };
    let before = counts(start, start.cluster().pods_of(workload).next().map_or(pod, |old| old));
    let changes = counts(end, pod).into_iter().filter_map(|(after, rule)| {
        let before = before.iter().find(|(_, old)| old.topology_key == rule.topology_key).map_or(0, |(skew, _)| *skew);
        let change = SkewChange {
            workload: workload.clone(),
            topology_key: rule.topology_key,
            max_skew: rule.max_skew,
            before,
            after,
        };
        (before != after).then_some(change)
    });
    changes.collect()
}

impl UsableCapacity {
    fn of(cluster: &Cluster) -> Self {
        let mut capacity = Self::default();
        for info in cluster.nodes() {
            if !info.node.spec.unschedulable && !info.node.spec.taints.iter().any(Taint::marks_node_down) {
                capacity.nodes += 1;
                capacity.allocatable.add(&info.allocatable);
                capacity.requested.add(&info.totals.requests);
            }
        }
        capacity
    }
}
