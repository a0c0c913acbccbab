//! The scheduler's loop: take a pod, filter, score, bind; or preempt; or park it.

use std::sync::Arc;

use itertools::Itertools;

use super::cancel::Cancelled;
use super::decision::{Action, Note, RemovalCause};
use super::driver::{Simulation, Ties};
use super::queue::{RetryScope, Turn};
use crate::cluster::{Change, Cluster};
use crate::engine::{BatchPlacer, FitKind, PreemptionCandidate, Profiles, SchedulingCycle, ScoringStrategy};
use crate::model::{Kind, Object, Phase, Pod, Text};

/// Up to this many nodes the scheduler scores all that fit. Beyond, nobody can say which it will look at.
const SMALL_CLUSTER: usize = 100;
/// With a longer queue on a large cluster, like pods share their rankings.
const SHORT_QUEUE: usize = 100;
/// Then each pod still has this many nodes to choose from.
const NODES_PER_POD: usize = 4;
const SMALLEST_SAMPLE: usize = 16;
/// How many nodes with victims are weighed against each other when in a hurry.
const HURRIED_CANDIDATES: usize = 5;

/// How many feasible nodes the scheduler looks for before it scores them.
fn sample_size(nodes: usize) -> usize {
    let percent = 50_usize.saturating_sub(nodes / 125).max(5);
    (nodes * percent / 100).max(SMALL_CLUSTER)
}

fn has_claims(pod: &Pod) -> bool {
    pod.claims().next().is_some() || !pod.spec.resource_claims.is_empty()
}

/// Whether the pod fits one of the nodes, with or without preemption.
fn has_a_chance(cluster: &Cluster, profiles: &Profiles, pod: &Pod, scope: &RetryScope) -> bool {
    let placer = BatchPlacer::new(SchedulingCycle::new(cluster, profiles, pod));
    let nodes = match scope {
        RetryScope::Anywhere => placer.scan(0).collect_vec(),
        RetryScope::On(names) => names.iter().filter_map(|name| cluster.node_index(name)).collect(),
    };
    placer.best_fit(&nodes) != FitKind::Stuck
}

impl Simulation {
    /// Queues the pods that already wait. Those that don't fit are parked without a word, as that is no news.
    pub fn admit_waiting<'p>(&mut self, pods: impl Iterator<Item = &'p Arc<Pod>>) -> Result<(), Cancelled> {
        let is_up_to_us = |pod: &&Arc<Pod>| {
            pod.node.is_none() && pod.spec.scheduling_gates.is_empty() && self.profiles.serving(pod).is_some()
        };
        for pod in pods.filter(is_up_to_us).sorted_by_key(|pod| pod.created).cloned().collect_vec() {
            self.queue.push(pod);
        }
        let mut hopeful = Vec::new();
        while let Some(turn) = self.queue.pop(true) {
            self.token.check()?;
            let pod = &turn[0].1;
            if !self.queue.is_unschedulable(pod)
                && has_a_chance(&self.cluster, &self.profiles, pod, &RetryScope::Anywhere)
            {
                hopeful.extend(turn);
            } else {
                self.queue.mark_unschedulable(turn);
            }
        }
        self.queue.put_back(hopeful);
        Ok(())
    }

    /// Whether a waiting pod was found not to fit.
    pub fn is_stuck(&self, pod: &Pod) -> bool {
        self.queue.is_unschedulable(pod)
    }

    pub(super) fn wake_unschedulable(&mut self) -> Result<(), Cancelled> {
        let Self { cluster, profiles, token, queue, .. } = self;
        let exists = |pod: &Arc<Pod>| cluster.pod(&pod.key).is_some_and(|known| Arc::ptr_eq(known, pod));
        let woken =
            queue.wake(exists, |pod, scope| token.check().is_ok() && has_a_chance(cluster, profiles, pod, &scope));
        token.expect(woken);
        token.check()
    }

    pub(super) fn run_queue(&mut self) -> Result<(), Cancelled> {
        let is_large = self.cluster.nodes().len() > SMALL_CLUSTER;
        let hurried = is_large && (self.hurried || self.queue.len() > SHORT_QUEUE);
        while let Some(mut turn) = self.queue.pop(hurried) {
            self.token.check()?;
            let taken = turn.len();
            turn.retain(|(_, pod)| self.holds(pod));
            self.token.advance(taken - turn.len());
            match turn.first() {
                None => {}
                Some((_, pod)) if self.queue.is_unschedulable(pod) => self.give_up(turn),
                Some(_) => self.schedule(turn, hurried),
            }
        }
        Ok(())
    }

    fn schedule(&mut self, mut turn: Turn, hurried: bool) {
        let pod = turn[0].1.clone();
        self.see_off_victims(&pod);
        // Volumes and devices are taken for good by each placement, which a series doesn't follow.
        let wanted = if has_claims(&pod) { 1 } else { turn.len() };
        let mut placer = BatchPlacer::new(SchedulingCycle::new(&self.cluster, &self.profiles, &pod));
        let (chosen, cursor, sampled) = self.choose(&mut placer, wanted, hurried);
        let nodes = self.cluster.nodes();
        let placement = chosen.first().map(|index| placer.cycle().placement(&nodes[*index]));
        let most = if hurried { HURRIED_CANDIDATES } else { (nodes.len() / 10).max(SMALL_CLUSTER) };
        let candidate = if chosen.is_empty() { placer.cycle().preempt_among(placer.scan(cursor), most) } else { None };
        let names = chosen.iter().map(|index| nodes[*index].name().clone()).collect_vec();
        drop(placer);

        self.cursor = cursor;
        if sampled {
            self.note(Note::Sampled);
        }
        match (placement, candidate) {
            (Some(placement), _) => {
                let mut placement = Some(placement);
                for ((_, pod), node) in turn.drain(..names.len()).zip(&names) {
                    self.decide(&pod, Action::Placed(node.clone()));
                    placement.take().into_iter().for_each(|placement| self.reserve(&pod, node, placement));
                    self.bind(&pod, node);
                    self.placed.push_back(pod.key.clone());
                }
                self.token.advance(names.len());
                self.queue.put_back(turn);
            }
            (None, Some(candidate)) => {
                self.preempt(&pod, candidate);
                self.queue.put_back(turn);
            }
            (None, None) => self.give_up(turn),
        }
    }

    /// A node for each of up to `wanted` like pods, where the scan stopped, and whether it ever stopped early.
    fn choose(&self, placer: &mut BatchPlacer<'_>, wanted: usize, hurried: bool) -> (Vec<usize>, usize, bool) {
        let nominated = placer.cycle().context().pod.status().nominated_node.as_ref();
        if let Some(index) =
            nominated.and_then(|name| self.cluster.node_index(name)).filter(|index| placer.fits(*index))
        {
            return (vec![index], self.cursor, false);
        }
        let nodes = self.cluster.nodes().len();
        let size = if hurried {
            wanted.saturating_mul(NODES_PER_POD).clamp(SMALLEST_SAMPLE, SMALL_CLUSTER)
        } else {
            sample_size(nodes)
        };
        let (mut chosen, mut cursor, mut sampled) = (Vec::new(), self.cursor, false);
        while chosen.len() < wanted {
            let mut feasible = placer
                .scan(cursor)
                .inspect(|_| cursor += 1)
                .filter(|index| placer.fits(*index))
                .take(size)
                .collect_vec();
            let is_sample = feasible.len() == size && nodes > size;
            sampled |= is_sample;
            feasible.sort_unstable();
            if self.ties == Ties::LastByName {
                feasible.reverse();
            }
            match feasible.len() {
                0 => break,
                1 => {}
                _ => feasible = placer.cycle().rank(&feasible).iter().map(|score| score.node).collect(),
            }
            let enough = if is_sample { wanted.min(chosen.len() + size / NODES_PER_POD) } else { wanted };
            for index in feasible {
                if chosen.len() < enough && placer.fits(index) {
                    chosen.push(index);
                    if chosen.len() < wanted {
                        placer.take(index);
                    }
                }
            }
        }
        (chosen, cursor, sampled)
    }

    /// A nominated pod only waits for those that it has already preempted to finish terminating.
    fn see_off_victims(&mut self, pod: &Pod) {
        let node = pod.status().nominated_node.as_ref().and_then(|name| self.cluster.node(name));
        let pod_infos = node.into_iter().flat_map(|node| node.pod_infos()).map(|pod_info| &pod_info.pod);
        for victim in
            pod_infos.filter(|other| other.is_terminating() && other.priority() < pod.priority()).cloned().collect_vec()
        {
            self.discard(&victim, RemovalCause::PreemptedBy(pod.key.clone()));
        }
    }

    /// The pod keeps its place at the head of the queue, so the room is its own.
    fn preempt(&mut self, pod: &Arc<Pod>, PreemptionCandidate { node, victims, .. }: PreemptionCandidate) {
        self.decide(pod, Action::Preempts { node, victims: victims.clone() });
        for victim in &victims {
            self.disrupt(victim, RemovalCause::PreemptedBy(pod.key.clone()));
        }
    }

    fn give_up(&mut self, turn: Turn) {
        for (_, pod) in &turn {
            self.decide(pod, Action::Stuck);
        }
        self.token.advance(turn.len());
        self.queue.mark_unschedulable(turn);
    }

    pub(super) fn bind(&mut self, pod: &Arc<Pod>, node: &Text) {
        if pod.status().nominated_node.is_some() {
            self.queue.note_departure(pod);
        }
        let running = Arc::new(Pod { node: Some(node.clone()), phase: Phase::Running, ready: true, ..pod.unplaced() });
        self.put(Object::Pod(running.clone()));
        self.queue.note_arrival(&running);
        // These controllers wait for a pod to be ready before they go on.
        let id = self.cluster.workload_of(pod);
        if id.kind.rolls() {
            self.unsynced.insert(id);
        }
    }

    pub(super) fn set_scoring(&mut self, strategy: &ScoringStrategy) {
        let profiles = Arc::make_mut(&mut self.profiles);
        for profile in profiles.configured.iter_mut().chain([&mut profiles.fallback]) {
            profile.args.strategy = strategy.clone();
        }
        let placed = std::mem::take(&mut self.placed);
        let pods = placed.iter().unique().filter_map(|key| self.cluster.pod(key));
        let pods = pods.filter(|pod| pod.node.is_some() && !pod.is_tied_to_node()).cloned().collect_vec();
        if pods.is_empty() {
            self.note(Note::NothingToPlaceAgain);
        }
        for pod in pods {
            self.requeue(&pod, pod.unplaced());
        }
    }

    /// Takes a pod off its node and queues `again` under the same name, without troubling its controller.
    pub(super) fn requeue(&mut self, pod: &Arc<Pod>, again: Pod) {
        if pod.node.is_some() {
            self.decide(pod, Action::Removed { cause: RemovalCause::Rescheduled, lost: false });
        }
        // A spec of its own makes it a new shape, so that it gets an attempt of its own to look at.
        let spec =
            if self.queue.is_unschedulable(&again) { Arc::new((*again.spec).clone()) } else { again.spec.clone() };
        self.change(Change::Delete(Kind::Pod, pod.key.clone()));
        let again = Arc::new(Pod { spec, ..again });
        self.put(Object::Pod(again.clone()));
        self.queue.note_departure(pod);
        self.enqueue(again);
    }
}
