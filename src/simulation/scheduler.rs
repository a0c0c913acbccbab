//! The scheduler's loop: take a pod, filter, score, bind; or preempt; or set it aside as unschedulable.

use std::sync::Arc;

use itertools::Itertools;

use super::cancel::{CancelToken, Cancelled, Work};
use super::controllers::ControllerManager;
use super::decision::{Action, Note, RemovalCause};
use super::queue::{RetryScope, Turn};
use super::world::{Ties, World};
use super::{claims, pods};
use crate::addons::is_placed_with_gang;
use crate::cluster::Cluster;
use crate::engine::{BatchPlacer, FitKind, PreemptionCandidate, Profiles, SURELY_WEIGHED, SchedulingCycle};
use crate::model::{Key, OrderedBy, Pod, Text};

/// Up to this many nodes the scheduler scores all that fit. Beyond, nobody can say which it will look at.
const SMALL_CLUSTER: usize = 100;
/// With a longer queue on a large cluster, like pods share their rankings.
const SHORT_QUEUE: usize = 100;
/// Then each pod still has this many nodes to choose from.
const NODES_PER_POD: usize = 4;
const SMALLEST_SAMPLE: usize = 16;
/// How many nodes with victims are weighed against each other when in a hurry.
const HURRIED_CANDIDATES: usize = 3;

/// How many feasible nodes the scheduler looks for before it scores them.
fn sample_size(nodes: usize) -> usize {
    let percent = 50_usize.saturating_sub(nodes / 125).max(5);
    (nodes * percent / 100).max(SMALL_CLUSTER)
}

/// Whether the pod fits one of the nodes, with or without preemption.
fn has_a_chance(cluster: &Cluster, profiles: &Profiles, pod: &Pod, scope: &RetryScope, token: &CancelToken) -> bool {
    let named = match scope {
        RetryScope::Anywhere => None,
        RetryScope::On(names) => {
            let may_use = |index: &usize| profiles.judging(pod).may_select(pod, &cluster.nodes()[*index].node);
            Some(names.iter().filter_map(|name| cluster.node_index(name)).filter(may_use).collect_vec())
        }
    };
    // Preparing the filters costs more than asking them about a few nodes.
    if named.as_ref().is_some_and(Vec::is_empty) {
        return false;
    }
    let placer = BatchPlacer::new(SchedulingCycle::new(cluster, profiles, pod));
    let nodes = named.unwrap_or_else(|| placer.scan(0).collect());
    token.spend(Work::Attempt { nodes: nodes.len() });
    placer.best_fit(&nodes) != FitKind::Stuck
}

#[derive(Clone, Debug)]
pub struct Scheduler {
    pub profiles: Arc<Profiles>,
    /// The pods that it has placed in this scenario.
    pub placed: imbl::Vector<Key>,
    /// Trades the fineness of scoring for speed on large clusters, however short the queue.
    pub hurried: bool,
    /// Where the next scan of the nodes starts.
    cursor: usize,
    /// The pod that has just preempted, and where.
    nomination: Option<(Key, Text)>,
}

/// The nodes for some like pods, one for each.
struct Choice {
    nodes: Vec<usize>,
    /// Where the scan stopped.
    cursor: usize,
    /// Whether it ever stopped early.
    is_sampled: bool,
}

impl Scheduler {
    pub fn new(profiles: &Profiles) -> Self {
        Self {
            profiles: Arc::new(profiles.clone()),
            placed: imbl::Vector::new(),
            hurried: false,
            cursor: 0,
            nomination: None,
        }
    }

    /// Queues the pods that already wait. Those that don't fit are set aside without a word, as that is no news.
    pub fn admit_waiting<'p>(
        &self,
        world: &mut World,
        pods: impl Iterator<Item = &'p Arc<Pod>>,
    ) -> Result<(), Cancelled> {
        let is_up_to_us = |pod: &&Arc<Pod>| {
            let is_free = pod.node.is_none() && pod.spec.scheduling_gates.is_empty();
            is_free && self.profiles.serving(pod).is_some() && !is_placed_with_gang(world.cluster(), pod)
        };
        for pod in pods.filter(is_up_to_us).ordered_by(|pod| pod.created).cloned().collect_vec() {
            world.queue.push(pod);
        }
        let mut hopeful = Vec::new();
        while let Some(turn) = world.queue.pop(true) {
            world.token.check()?;
            let pod = &turn[0].1;
            if !world.queue.is_unschedulable(pod)
                && has_a_chance(world.cluster(), &self.profiles, pod, &RetryScope::Anywhere, &world.token)
            {
                hopeful.extend(turn);
            } else {
                world.queue.mark_unschedulable(turn);
            }
        }
        world.queue.put_back(hopeful);
        Ok(())
    }

    pub fn retry_unschedulable(&self, world: &mut World) -> Result<(), Cancelled> {
        let token = world.token.clone();
        world.retry_unschedulable(|cluster, pod, scope| has_a_chance(cluster, &self.profiles, pod, scope, &token));
        world.token.check()
    }

    /// Works through the queue until it is empty.
    pub fn run(&mut self, world: &mut World, controllers: &mut ControllerManager) -> Result<(), Cancelled> {
        let is_large = world.cluster().nodes().len() > SMALL_CLUSTER;
        let hurried = is_large && (self.hurried || world.queue.len() > SHORT_QUEUE);
        while let Some(mut turn) = world.queue.pop(hurried) {
            world.token.check()?;
            let taken = turn.len();
            turn.retain(|(_, pod)| world.holds(pod));
            world.token.advance(taken - turn.len());
            match turn.first() {
                None => {}
                Some((_, pod)) if world.queue.is_unschedulable(pod) => give_up(world, turn),
                Some(_) => self.schedule(world, controllers, turn, hurried),
            }
        }
        Ok(())
    }

    fn schedule(&mut self, world: &mut World, controllers: &mut ControllerManager, mut turn: Turn, hurried: bool) {
        let pod = turn[0].1.clone();
        see_off_victims(world, &pod);
        // Volumes and devices are taken for good by each placement, which a batch doesn't follow.
        let wanted = if pod.has_claims() { 1 } else { turn.len() };
        let mut placer = BatchPlacer::new(SchedulingCycle::new(world.cluster(), &self.profiles, &pod));
        let Choice { nodes: chosen, cursor, is_sampled } = self.choose(world, &mut placer, wanted, hurried);
        let nodes = world.cluster().nodes();
        let placement = chosen.first().map(|index| placer.cycle().placement(&nodes[*index]));
        let sample = (nodes.len() / 10).max(SURELY_WEIGHED);
        let max = if hurried { HURRIED_CANDIDATES } else { sample };
        let candidate =
            if chosen.is_empty() { placer.cycle().preempt_among(placer.scan(cursor), sample, max) } else { None };
        let names = chosen.iter().map(|index| nodes[*index].name().clone()).collect_vec();
        drop(placer);

        world.token.spend(Work::Attempt { nodes: cursor - self.cursor });
        (self.cursor, self.nomination) = (cursor, None);
        if is_sampled {
            world.note(Note::Sampled);
        }
        match (placement, candidate) {
            (Some(placement), _) => {
                let mut placement = Some(placement);
                for ((_, pod), node) in turn.drain(..names.len()).zip(&names) {
                    world.decide(&pod, Action::Placed(node.clone()));
                    if let Some(placement) = placement.take() {
                        claims::reserve(world, &pod, node, placement);
                    }
                    pods::bind(world, &pod, node);
                    self.placed.push_back(pod.key.clone());
                }
                world.token.advance(names.len());
                world.queue.put_back(turn);
            }
            (None, Some(candidate)) => {
                self.nomination = Some((pod.key.clone(), candidate.node.clone()));
                preempt(world, controllers, &pod, candidate);
                world.queue.put_back(turn);
            }
            (None, None) => give_up(world, turn),
        }
    }

    /// A node for each of up to `wanted` like pods.
    fn choose(&self, world: &World, placer: &mut BatchPlacer<'_>, wanted: usize, hurried: bool) -> Choice {
        let pod = placer.cycle().context().pod;
        let just_now = self.nomination.as_ref().filter(|(key, _)| *key == pod.key).map(|(_, node)| node);
        let nominated = just_now.or(pod.status().nominated_node.as_ref());
        if let Some(index) =
            nominated.and_then(|name| world.cluster().node_index(name)).filter(|index| placer.fits(*index))
        {
            return Choice { nodes: vec![index], cursor: self.cursor, is_sampled: false };
        }
        let nodes = world.cluster().nodes().len();
        let size = if hurried {
            wanted.saturating_mul(NODES_PER_POD).clamp(SMALLEST_SAMPLE, SMALL_CLUSTER)
        } else {
            sample_size(nodes)
        };
        let mut chosen = Vec::new();
        let mut cursor = self.cursor;
        let mut is_sampled = false;
        while chosen.len() < wanted {
            let mut feasible = placer
                .scan(cursor)
                .inspect(|_| cursor += 1)
                .filter(|index| placer.fits(*index))
                .take(size)
                .collect_vec();
            let is_sample = feasible.len() == size && nodes > size;
            is_sampled |= is_sample;
            feasible.sort_unstable();
            if world.ties == Ties::LastByName {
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
        Choice { nodes: chosen, cursor, is_sampled }
    }
}

/// A nominated pod only waits for those that it has already preempted to finish terminating.
fn see_off_victims(world: &mut World, pod: &Pod) {
    let node = pod.status().nominated_node.as_ref().and_then(|name| world.cluster().node(name));
    let pod_infos = node.into_iter().flat_map(|node| node.pod_infos()).map(|pod_info| &pod_info.pod);
    for victim in
        pod_infos.filter(|other| other.is_terminating() && other.priority() < pod.priority()).cloned().collect_vec()
    {
        pods::discard(world, &victim, RemovalCause::PreemptedBy(pod.key.clone()));
    }
}

/// The pod keeps its place at the head of the queue, so the room is its own.
fn preempt(
    world: &mut World,
    controllers: &mut ControllerManager,
    pod: &Arc<Pod>,
    PreemptionCandidate { node, victims, .. }: PreemptionCandidate,
) {
    world.decide(pod, Action::Preempts { node, victims: victims.clone() });
    for victim in &victims {
        controllers.disrupt(world, victim, &RemovalCause::PreemptedBy(pod.key.clone()));
    }
}

fn give_up(world: &mut World, turn: Turn) {
    for (_, pod) in &turn {
        world.decide(pod, Action::Stuck);
    }
    world.token.advance(turn.len());
    world.queue.mark_unschedulable(turn);
}
