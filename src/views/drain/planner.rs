//! Simulating the waves one after another, and making each smaller or adding nodes until it works.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use super::blockers::{Blocker, Findings, Hindrance, guests};
use super::order::{downed_with, order, safe_together};
use crate::addons::{is_autoscaled, pool_of};
use crate::cluster::Cluster;
use crate::engine::{Profiles, SchedulingCycle};
use crate::model::{ControllerType, Node, OrderedBy, Pod, Text, WorkloadId};
use crate::simulation::steps::{self, NewNodes};
use crate::simulation::{
    Action, Arrival, CancelToken, EvictionDenial, Name, Nodes, Simulation, Step, StepError, Summary, eviction_denial,
};

/// Managed upgrades hardly go beyond this, and each larger size costs a trial.
const MAX_AT_ONCE: usize = 20;
/// For each node of a wave. Pods that wait already may take some first.
const MAX_SPARES: usize = 8;
const MAX_MORE_REPLICAS: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    /// In place of as many as need no more nodes.
    pub at_once: Option<usize>,
    /// Whether the nodes are removed, as opposed to coming back empty.
    pub is_for_good: bool,
}

#[derive(Clone, Debug)]
pub struct DrainPlan {
    pub terms: Terms,
    pub waves: Vec<Vec<Text>>,
    pub surge: Vec<Surge>,
    pub blockers: Vec<Blocker>,
    pub evictions: usize,
    /// The workloads that have all of their ready pods on one node when its turn comes.
    pub outages: Vec<WorkloadId>,
    /// How many pods have no node before it begins.
    pub waiting: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Surge {
    pub pool: Option<Text>,
    pub zone: Option<Text>,
    pub nodes: usize,
    pub supply: Supply,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    Autoscaler,
    /// Nodes like this one. If its pool `is_autoscaled`, the autoscaler would not add them.
    ByHand {
        like: Text,
        is_autoscaled: bool,
    },
}

impl DrainPlan {
    pub fn at_once(&self) -> usize {
        self.waves.iter().map(Vec::len).max().unwrap_or(0)
    }

    pub fn is_blocked(&self) -> bool {
        self.blockers.iter().any(Blocker::is_serious)
    }
}

pub fn plan(
    cluster: &Cluster,
    profiles: &Profiles,
    nodes: &Nodes,
    terms: Terms,
    token: &CancelToken,
) -> Result<DrainPlan, StepError> {
    let infos = nodes.find(cluster)?.iter().filter_map(|name| cluster.node(name)).collect_vec();
    let mut base = Simulation::new(cluster, profiles, token).hurried();
    base.admit_waiting(cluster.waiting_pods())?;
    base.run()?;
    let mut planner = Planner {
        cluster,
        terms,
        at_once: terms.at_once.unwrap_or(MAX_AT_ONCE),
        preparations: Vec::new(),
        spares: Vec::new(),
        scaled: BTreeSet::new(),
        excused: BTreeSet::new(),
        findings: Findings::default(),
    };
    let order = order(cluster, &infos);
    // Most is learnt in the first waves, and a trial of those mostly saves the second pass.
    planner.pass(&base, &order, order.len() / 10)?;
    let mut pass = planner.pass(&base, &order, order.len())?;
    // What was learnt on the way is to be done before the first wave, so it is simulated that way too.
    if pass.was_adapted {
        pass = planner.pass(&base, &order, order.len())?;
    }
    Ok(DrainPlan {
        terms,
        surge: surge(cluster, &planner.spares, &pass.arrivals),
        blockers: planner.findings.into_blockers(cluster, &infos),
        waves: pass.waves,
        evictions: pass.evictions,
        outages: pass.outages.into_iter().collect(),
        waiting: base.cluster().unplaced_count(),
    })
}

fn surge(cluster: &Cluster, spares: &[Arc<Node>], arrivals: &[Arrival]) -> Vec<Surge> {
    let mut all = BTreeMap::<_, Surge>::new();
    let by_hand = spares.iter().map(|node| {
        (node, pool_of(node), Supply::ByHand { like: node.name().clone(), is_autoscaled: is_autoscaled(cluster, node) })
    });
    for (node, pool, supply) in
        by_hand.chain(arrivals.iter().map(|own| (&own.node, Some(own.pool.clone()), Supply::Autoscaler)))
    {
        let zone = node.zone().cloned();
        let key = (
            pool.clone(),
            zone.clone(),
            supply == Supply::Autoscaler,
            node.instance_type().filter(|_| supply != Supply::Autoscaler),
        );
        all.entry(key).or_insert(Surge { pool, zone, nodes: 0, supply }).nodes += 1;
    }
    all.into_values().collect()
}

/// What has been learnt so far.
struct Planner<'a> {
    cluster: &'a Cluster,
    terms: Terms,
    at_once: usize,
    /// New nodes and replicas.
    preparations: Vec<Step>,
    /// The nodes that the new ones are like.
    spares: Vec<Arc<Node>>,
    scaled: BTreeSet<WorkloadId>,
    /// The workloads that no number of nodes helps.
    excused: BTreeSet<WorkloadId>,
    findings: Findings,
}

#[derive(Default)]
struct Pass {
    waves: Vec<Vec<Text>>,
    arrivals: Vec<Arrival>,
    evictions: usize,
    outages: BTreeSet<WorkloadId>,
    /// Whether the plan has changed after its first wave.
    was_adapted: bool,
}

/// One wave, drained to the end whatever the budgets say.
struct Attempt {
    end: Simulation,
    outcome: Summary,
    denied: Vec<(Arc<Pod>, EvictionDenial)>,
    /// The replacements that get no node, or only at the cost of other pods.
    cramped: Vec<Arc<Pod>>,
}

impl Planner<'_> {
    /// Ends with the wave that makes `count` drained nodes.
    fn pass(&mut self, base: &Simulation, order: &[Text], count: usize) -> Result<Pass, StepError> {
        let (mut now, mut pass, mut rest) = (base.clone(), Pass::default(), order);
        for step in &self.preparations {
            step.take(&mut now)?;
        }
        if self.terms.is_for_good {
            Step::from(steps::Cordon { nodes: Nodes::Named(order.to_vec()), cordoned: true }).take(&mut now)?;
        }
        while order.len() - rest.len() < count {
            let wave = safe_together(now.cluster(), &rest[..self.at_once.min(rest.len())]);
            let attempt = self.attempt(&now, wave)?;
            let before = (self.at_once, self.preparations.len());
            if self.adapt(&mut now, wave, &attempt)? {
                pass.was_adapted |= !pass.waves.is_empty() && before != (self.at_once, self.preparations.len());
                continue;
            }
            self.record(&mut pass, now.cluster(), wave, &attempt);
            now = attempt.end;
            pass.arrivals.extend(self.end_wave(wave).take(&mut now)?.arrivals);
            rest = &rest[wave.len()..];
        }
        Ok(pass)
    }

    fn attempt(&self, start: &Simulation, wave: &[Text]) -> Result<Attempt, StepError> {
        let mut end = start.clone();
        let drain = Step::from(steps::Drain(Nodes::Named(wave.to_vec()))).take(&mut end)?;
        let denied = drain.decisions.iter().filter_map(|decision| match &decision.action {
            Action::Blocked(denial) => Some((decision.pod.clone(), denial.clone())),
            _ => None,
        });
        let denied =
            denied.filter(|(pod, _)| end.cluster().pod(&pod.key).is_some()).unique_by(|(pod, _)| pod.key.clone());
        let denied = denied.collect_vec();
        let deletions = denied.iter().map(|(pod, _)| steps::Delete(Name::pod(&pod.key)).into()).collect_vec();
        let forced = Step::take_together(&deletions, &mut end)?;
        let outcome = Summary::of_pods(start, &end, &[&drain, &forced]);
        let decisions = drain.decisions.iter().chain(&forced.decisions);
        let preemptors = decisions.filter(|own| matches!(own.action, Action::Preempts { .. })).map(|own| &own.pod);
        // A pod that waits already may preempt others meanwhile, which is not the drain's doing.
        let evicted = wave.iter().filter_map(|name| start.cluster().node(name)).flat_map(|node| guests(node));
        let evicted: BTreeSet<_> = evicted.map(|pod| start.cluster().workload_of(pod)).collect();
        let is_concerned = |id: WorkloadId| evicted.contains(&id) && !self.excused.contains(&id);
        let cramped = outcome.newly_stuck.iter().chain(preemptors);
        let cramped = cramped.filter(|pod| is_concerned(end.cluster().workload_of(pod))).cloned().collect();
        Ok(Attempt { end, outcome, denied, cramped })
    }

    /// Returns whether anything has changed, so that the wave is to be tried again.
    fn adapt(&mut self, now: &mut Simulation, wave: &[Text], attempt: &Attempt) -> Result<bool, StepError> {
        let models = models(&attempt.end, wave, &attempt.cramped)?;
        let tied =
            attempt.cramped.iter().zip(&models).filter(|(_, model)| model.is_none()).map(|(pod, _)| pod).collect_vec();
        let may_shrink = wave.len() > 1 && self.terms.at_once.is_none();
        if !tied.is_empty() {
            for pod in tied {
                let hindrance =
                    if pod.claims().next().is_some() { Hindrance::LocalVolume } else { Hindrance::TiedToNode };
                self.excuse(attempt.end.cluster().workload_of(pod), hindrance);
            }
        } else if may_shrink && !self.terms.is_for_good && !(models.is_empty() && attempt.outcome.new_nodes.is_empty())
        {
            self.at_once = wave.len() - wave.len().div_ceil(5);
        } else if !models.is_empty() {
            self.add_spares(now, wave)?;
        } else {
            return attempt
                .denied
                .iter()
                .try_fold(false, |has, (pod, denial)| Ok(self.scale_up(now, pod, denial)? || has));
        }
        Ok(true)
    }

    fn excuse(&mut self, workload: WorkloadId, hindrance: Hindrance) {
        self.excused.insert(workload.clone());
        self.findings.note(workload, hindrance);
    }

    /// One at a time, so that there are no more than it takes.
    fn add_spares(&mut self, now: &mut Simulation, wave: &[Text]) -> Result<(), StepError> {
        let (mut grown, mut added) = (now.clone(), Vec::new());
        loop {
            let Attempt { end, cramped, .. } = self.attempt(&grown, wave)?;
            let Some(pod) = cramped.first() else { break };
            let model = models(&end, &self.by_zone(wave, &added), &cramped[..1])?.pop().flatten();
            let Some(like) = model.filter(|_| added.len() < MAX_SPARES * wave.len()) else {
                self.excuse(end.cluster().workload_of(pod), Hindrance::NoRoom);
                return Ok(());
            };
            copy_of(&like).take(&mut grown)?;
            added.push(like);
        }
        *now = grown;
        self.preparations.extend(added.iter().map(copy_of));
        self.spares.extend(added.iter().filter_map(|name| Some(self.cluster.node(name)?.node.clone())));
        Ok(())
    }

    /// Those in the zones with the fewest spare nodes first, so that the new nodes don't all share one.
    fn by_zone(&self, wave: &[Text], added: &[Text]) -> Vec<Text> {
        let zone = |name: &Text| self.cluster.node(name).and_then(|info| info.node.zone());
        let spares = self.spares.iter().map(|node| node.name()).chain(added).counts_by(zone);
        wave.iter().ordered_by(|name| spares.get(&zone(name))).cloned().collect()
    }

    /// Returns whether more replicas have given the pod's budget one to spare.
    fn scale_up(&mut self, now: &mut Simulation, pod: &Pod, denial: &EvictionDenial) -> Result<bool, StepError> {
        let id = now.cluster().workload_of(pod);
        // An operator's replicas have roles, and a new one need not fall under the same budget.
        let is_plain = id.kind.scales()
            && id.kind.custom().is_none()
            && id.controller_type() != ControllerType::Job
            && self.cluster.owners_above(&id).next().is_none();
        let is_sound = now.cluster().pods_of(&id).all(|own| own.ready);
        let wanted = now.cluster().workload(&id).map(|own| own.wanted(&id.kind));
        let Some(wanted) = wanted.filter(|_| is_plain && is_sound && matches!(denial, EvictionDenial::Pdb { .. }))
        else {
            return Ok(false);
        };
        if !self.scaled.insert(id.clone()) {
            return Ok(false);
        }
        for replicas in wanted + 1..=wanted + MAX_MORE_REPLICAS {
            let (step, mut scaled) = (Step::from(steps::Scale { target: (&id).into(), replicas }), now.clone());
            step.take(&mut scaled)?;
            if eviction_denial(scaled.cluster(), pod).is_none() {
                *now = scaled;
                self.preparations.push(step);
                self.findings.note(id, Hindrance::Denied { denial: denial.clone(), replicas: Some(replicas) });
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn record(&mut self, pass: &mut Pass, before: &Cluster, wave: &[Text], attempt: &Attempt) {
        let Attempt { end, outcome, denied, .. } = attempt;
        for (pod, denial) in denied {
            self.findings.note(before.workload_of(pod), Hindrance::Denied { denial: denial.clone(), replicas: None });
        }
        // A quota that refuses further replicas still has room for a replacement.
        let has_shrunk = |id: &WorkloadId| end.cluster().pods_of(id).count() < before.pods_of(id).count();
        for (id, _, refusal) in outcome.refused.iter().filter(|(id, ..)| has_shrunk(id)) {
            self.findings.note(id.clone(), Hindrance::Refused(refusal.clone()));
        }
        for (id, failure) in &outcome.failed_jobs {
            self.findings.note(id.clone(), Hindrance::JobFails(*failure));
        }
        for node in wave.iter().filter_map(|name| before.node(name)) {
            pass.evictions += guests(node).count();
            pass.outages.extend(downed_with(before, node));
        }
        pass.arrivals.extend(outcome.new_nodes.iter().cloned());
        pass.waves.push(wave.to_vec());
    }

    /// A node that was cordoned before stays so.
    fn end_wave(&self, wave: &[Text]) -> Step {
        if self.terms.is_for_good {
            return steps::Remove(Nodes::Named(wave.to_vec())).into();
        }
        let was_open = |name: &&Text| self.cluster.node(name).is_some_and(|info| !info.node.spec.unschedulable);
        steps::Cordon { nodes: Nodes::Named(wave.iter().filter(was_open).cloned().collect()), cordoned: false }.into()
    }
}

fn copy_of(node: &Text) -> Step {
    steps::Add { nodes: NewNodes::Count(1), like: node.clone(), zone: None }.into()
}

/// For each pod, a node of the wave whose empty copy would take it.
fn models(drained: &Simulation, wave: &[Text], pods: &[Arc<Pod>]) -> Result<Vec<Option<Text>>, StepError> {
    if pods.is_empty() {
        return Ok(Vec::new());
    }
    // With a queue of its own, so that no waiting pod takes the copies.
    let mut grown = Simulation::new(drained.cluster(), drained.profiles(), &CancelToken::default());
    let copy_name = |node: &Text| Text::from(format!("{node}-copy"));
    let copy =
        |like: &Text| steps::Add { nodes: NewNodes::Named(copy_name(like)), like: like.clone(), zone: None }.into();
    Step::take_together(&wave.iter().map(copy).collect_vec(), &mut grown)?;
    let cluster = grown.cluster();
    let model = |pod: &Arc<Pod>| {
        // One that has evicted others has a node by now, and lacked only room.
        let has_preempted = cluster.pod(&pod.key).is_none_or(|own| own.node.is_some());
        let cycle = SchedulingCycle::new(cluster, grown.profiles(), pod);
        let takes_it =
            |node: &&Text| cluster.node(&copy_name(node)).is_some_and(|copy| cycle.stopped_by(copy).is_none());
        wave.iter().find(takes_it).or(wave.first().filter(|_| has_preempted)).cloned()
    };
    Ok(pods.iter().map(model).collect())
}
