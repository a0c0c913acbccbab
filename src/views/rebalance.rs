//! The fewest evictions that bring a workload's spread back within its `maxSkew`.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::overview::Running;
use crate::cluster::Cluster;
use crate::engine::{Profiles, SpreadCounts, spread_counts};
use crate::fixes::Remedy;
use crate::fixes::operations::{Awaited, Operation};
use crate::fixes::remedies::{MovePods, can_be_awaited};
use crate::model::{ControllerType, OrderedBy, Pod, SpreadConstraint, Text, WorkloadId, ZONE_LABEL};
use crate::simulation::{
    Action, Arrival, CancelToken, EvictionDenial, Simulation, Step, StepError, Summary, Ties, eviction_denial,
};

/// Nobody runs more in one go, and the cluster would have changed meanwhile.
const MAX_MOVES: usize = 500;
/// Of each domain that is too full.
const MAX_TRIED: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Rebalance {
    /// Those that are skewed.
    pub workloads: Vec<Rebalanced>,
    pub new_nodes: Vec<Arrival>,
}

#[derive(Clone, Debug)]
pub struct Rebalanced {
    pub id: WorkloadId,
    /// For its most skewed constraint.
    pub before: SpreadCounts,
    pub after: SpreadCounts,
    /// Whether it has no constraint, so that an even spread over zones is taken to be meant.
    pub is_assumed: bool,
    pub moves: Vec<Shift>,
    /// Why it stays skewed.
    pub halt: Option<Halt>,
}

#[derive(Clone, Debug)]
pub struct Shift {
    pub pod: Arc<Pod>,
    pub to: Text,
    /// The domain that it leaves, and the one that it goes to.
    pub domains: [Option<Text>; 2],
    pub steps: Vec<Step>,
    pub operations: Vec<Operation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Its pods are not simply replaced.
    Unmovable,
    Unready(usize),
    Denied(EvictionDenial),
    /// A volume keeps its pods in their domain.
    Volumes,
    NoRoom,
    /// The replacement would land where it doesn't help, or might.
    LandsBadly,
    TooMany,
}

impl Rebalance {
    pub fn moves(&self) -> impl Iterator<Item = &Shift> {
        self.workloads.iter().flat_map(|own| &own.moves)
    }
}

/// If they are `named`, one without a constraint is spread over zones.
pub fn plan<'a>(
    cluster: &Cluster,
    profiles: &Profiles,
    workloads: impl Iterator<Item = Running<'a>>,
    are_named: bool,
    token: &CancelToken,
) -> Result<Rebalance, StepError> {
    let mut simulation = Simulation::new(cluster, profiles, token);
    simulation.admit_waiting(cluster.waiting_pods())?;
    simulation.run()?;
    let mut planner = Planner { cluster, simulation, moves_left: MAX_MOVES, new_nodes: Vec::new() };
    let mut all = Vec::new();
    for Running { id, example, .. } in workloads.filter(|own| !own.example.is_tied_to_node() && !own.id.is_pod()) {
        let is_assumed = example.spec.topology_spread_constraints.is_empty();
        if are_named || !is_assumed {
            let probe = if is_assumed { with_zone_rule(cluster, &id, example) } else { example.unplaced() };
            all.extend(planner.rebalance(id, &probe, is_assumed)?);
        }
    }
    Ok(Rebalance { workloads: all, new_nodes: planner.new_nodes })
}

fn with_zone_rule(cluster: &Cluster, id: &WorkloadId, example: &Pod) -> Pod {
    let selector = cluster.workload(id).and_then(|own| own.spec.selector.clone());
    let label_selector = selector.or_else(|| Some(example.labels.clone().into()));
    let rule = SpreadConstraint {
        max_skew: 1,
        topology_key: ZONE_LABEL.into(),
        label_selector,
        ..SpreadConstraint::default()
    };
    let mut probe = example.unplaced();
    Arc::make_mut(&mut probe.spec).topology_spread_constraints.push(rule);
    probe
}

/// The constraints that count the pod itself, as no move of its kind changes the others.
fn counts(simulation: &Simulation, probe: &Pod) -> Vec<SpreadCounts> {
    let context = simulation.profiles().judging(probe).context(simulation.cluster(), probe);
    let all = [true, false].into_iter().flat_map(|is_hard| spread_counts(&context, is_hard));
    let is_own = |counts: &SpreadCounts| {
        probe.spec.topology_spread_constraints.iter().any(|rule| rule.topology_key == counts.constraint.topology_key)
            && counts.constraint.label_selector.as_ref().is_some_and(|selector| selector.matches(&probe.labels))
    };
    all.filter(is_own).collect()
}

/// The fewest pods that must change their domain.
fn moves_needed(counts: &SpreadCounts) -> i64 {
    let (all, max_skew) = (|| counts.iter().map(|(_, count)| count), i64::from(counts.constraint.max_skew.max(1)));
    // In the end all counts lie between some floor and `maxSkew` above it.
    let for_floor = |floor: i64| {
        let (lacking, surplus): (i64, i64) =
            (all().map(|own| (floor - own).max(0)).sum(), all().map(|own| (own - floor - max_skew).max(0)).sum());
        lacking.max(surplus)
    };
    let (least, mean) =
        (all().min().unwrap_or(0), all().sum::<i64>() / i64::try_from(counts.domain_count().max(1)).unwrap_or(1));
    (least.max(mean - max_skew)..=mean).map(for_floor).min().unwrap_or(0)
}

struct Planner<'a> {
    cluster: &'a Cluster,
    simulation: Simulation,
    moves_left: usize,
    new_nodes: Vec<Arrival>,
}

/// A move that helps.
struct Landing {
    end: Simulation,
    to: Text,
    new_nodes: Vec<Arrival>,
}

impl Planner<'_> {
    /// `None` if it isn't skewed.
    fn rebalance(&mut self, id: WorkloadId, probe: &Pod, is_assumed: bool) -> Result<Option<Rebalanced>, StepError> {
        let all = counts(&self.simulation, probe);
        let worst = all.iter().enumerate().rev().max_by_key(|(_, own)| moves_needed(own));
        let Some((index, before)) = worst.filter(|(_, own)| moves_needed(own) > 0) else { return Ok(None) };
        let (mut moves, mut halt) = (Vec::new(), self.hindrance(&id, probe));
        while halt.is_none() {
            let all = counts(&self.simulation, probe);
            if all.iter().all(|own| moves_needed(own) == 0) {
                break;
            }
            match self.next_move(&id, probe, &all, &before.constraint.topology_key)? {
                Ok(shift) => moves.push(shift),
                Err(why) => halt = Some(why),
            }
        }
        let after = counts(&self.simulation, probe).into_iter().nth(index).unwrap_or_else(|| before.clone());
        Ok(Some(Rebalanced { id, before: before.clone(), after, is_assumed, moves, halt }))
    }

    fn hindrance(&self, id: &WorkloadId, probe: &Pod) -> Option<Halt> {
        let is_replaced =
            [ControllerType::ReplicaSet, ControllerType::StatefulSet].into_iter().any(|own| probe.is_managed_by(own));
        // The commands wait for its controller to count each replacement as ready.
        if !is_replaced || probe.controller().is_none_or(|own| own.kind.custom().is_some()) {
            return Some(Halt::Unmovable);
        }
        let unready = self.cluster.pods_of(id).filter(|pod| !pod.ready && !pod.is_terminating()).count();
        (unready > 0).then_some(Halt::Unready(unready))
    }

    fn next_move(
        &mut self,
        id: &WorkloadId,
        probe: &Pod,
        all: &[SpreadCounts],
        key: &Text,
    ) -> Result<Result<Shift, Halt>, StepError> {
        if self.moves_left == 0 {
            return Ok(Err(Halt::TooMany));
        }
        let needed = all.iter().map(moves_needed).sum();
        let mut halt = None;
        for (pod, cordons) in self.candidates(id, all).into_iter().flat_map(|pod| [(pod.clone(), false), (pod, true)]) {
            let Some(node) = self.cluster.node_of(&pod).map(|info| info.node.clone()) else { continue };
            if cordons && node.spec.unschedulable {
                continue;
            }
            let remedy = MovePods { node, pods: vec![pod.clone()], frees: None, cordons };
            // The real scheduler breaks ties at random, and the plan must not depend on luck.
            let landing = match self.try_move(&remedy, probe, needed, Ties::LastByName)? {
                Ok(_) => self.try_move(&remedy, probe, needed, Ties::FirstByName)?,
                failed => failed,
            };
            match landing {
                Ok(landing) => return Ok(Ok(self.commit(id, pod, &remedy, landing, key))),
                Err(why) => halt = halt.or(Some(why)),
            }
        }
        Ok(Err(halt.unwrap_or(Halt::LandsBadly)))
    }

    /// Pods of today that are still in place, from the fullest domains.
    fn candidates(&self, id: &WorkloadId, all: &[SpreadCounts]) -> Vec<Arc<Pod>> {
        let cluster = self.simulation.cluster();
        let is_real = |pod: &&Arc<Pod>| self.cluster.pod(&pod.key).is_some_and(|real| Arc::ptr_eq(real, pod));
        let domain =
            |pod: &Pod, counts: &SpreadCounts| cluster.node_of(pod)?.labels().get(&counts.constraint.topology_key);
        let skewed = all.iter().filter(|counts| moves_needed(counts) > 0).collect_vec();
        let excess = |pod: &Pod| -> i64 {
            skewed.iter().filter_map(|counts| Some(counts.count(domain(pod, counts)?) - counts.min())).sum()
        };
        let pods =
            cluster.pods_of(id).filter(is_real).filter(|pod| pod.ready && !pod.spec.marks.is_pinned && excess(pod) > 1);
        let on_node = cluster.pods_of(id).counts_by(|pod| &pod.node);
        let ranked = pods.ordered_by(|pod| (Reverse(excess(pod)), Reverse(on_node.get(&pod.node))));
        let mut tried = foldhash::HashMap::<_, usize>::default();
        let is_worth_a_try = |pod: &&Arc<Pod>| {
            let own = skewed.first().and_then(|counts| domain(pod, counts));
            *tried.entry(own).and_modify(|count| *count += 1).or_default() < MAX_TRIED
        };
        ranked.filter(is_worth_a_try).take(MAX_TRIED * MAX_TRIED).cloned().collect()
    }

    fn try_move(
        &self,
        remedy: &MovePods,
        probe: &Pod,
        needed: i64,
        ties: Ties,
    ) -> Result<Result<Landing, Halt>, StepError> {
        if let Some(denial) = remedy.pods.iter().find_map(|pod| eviction_denial(self.simulation.cluster(), pod)) {
            return Ok(Err(Halt::Denied(denial)));
        }
        let mut end = self.simulation.clone();
        end.break_ties(ties);
        let journals: Vec<_> = remedy.steps().iter().map(|step| step.take(&mut end)).try_collect()?;
        let Summary { moved, newly_stuck, new_nodes, .. } =
            Summary::of_pods(&self.simulation, &end, &journals.iter().collect_vec());
        let mut actions = journals.iter().flat_map(|journal| &journal.decisions).map(|decision| &decision.action);
        let has_room = newly_stuck.is_empty() && !actions.any(|action| matches!(action, Action::Preempts { .. }));
        let helps = has_room && counts(&end, probe).iter().map(moves_needed).sum::<i64>() < needed;
        Ok(match moved.first().and_then(|own| own.after.node.clone()) {
            Some(to) if helps => Ok(Landing { end, to, new_nodes }),
            _ if probe.claims().next().is_some() => Err(Halt::Volumes),
            _ if !has_room => Err(Halt::NoRoom),
            _ => Err(Halt::LandsBadly),
        })
    }

    fn commit(&mut self, id: &WorkloadId, pod: Arc<Pod>, remedy: &MovePods, landing: Landing, key: &Text) -> Shift {
        let Landing { end, to, new_nodes } = landing;
        let mut operations = remedy.operations(self.cluster).unwrap_or_default();
        if let Some(controller) = pod.controller().filter(|_| !can_be_awaited(self.cluster, id)) {
            let ready = self.cluster.owned_by(&controller).iter().filter(|own| own.ready).count();
            operations.push(Operation::Await(self.cluster.reference_to(&controller), Awaited::ReadyReplicas(ready)));
        }
        let domains = [remedy.node.name(), &to].map(|name| end.cluster().node(name)?.labels().get(key).cloned());
        self.simulation = end;
        self.moves_left -= 1;
        self.new_nodes.extend(new_nodes);
        Shift { pod, to, domains, steps: remedy.steps(), operations }
    }
}
