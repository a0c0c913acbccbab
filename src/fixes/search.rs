//! Simulating candidates, the lowest impact first, until there are enough fixes or the trials are used up.

use std::cmp::Reverse;
use std::mem::discriminant;
use std::sync::Arc;

use itertools::Itertools;

use super::advice::{Advice, DeadEnd, Fix};
use super::candidate::Candidate;
use super::case::Case;
use super::impact::Impact;
use super::remedies::{AddNodes, EditTemplate, MovePods, Retry, ScaleDown};
use super::remedy::{AnyRemedy, Remedy};
use crate::cluster::Cluster;
use crate::engine::{Profiles, SchedulingCycle};
use crate::model::{ControllerType, OrderBy, OrderedBy, Pod, WorkloadId};
use crate::simulation::{CancelToken, Cancelled, Edit, Simulation, Step, StepError, Summary, Ties, can_simulate};

const MAX_FIXES: usize = 5;
const MAX_DEAD_ENDS: usize = 2;
/// How many failed candidates are given a further remedy, and how many times over.
const MAX_EXTENDED: usize = 3;
const MAX_ROUNDS: usize = 3;
const MAX_NEW_NODES: usize = 1000;

/// How thorough a search can afford to be. A trial's cost grows with the nodes and with the pods that it replaces.
#[derive(Clone, Copy)]
struct Effort {
    trials: usize,
    fixes: usize,
    /// How many waiting pods of other workloads may compete for the room that a fix makes.
    rivals: usize,
    both_ties: bool,
}

impl Effort {
    fn new(nodes: usize, pods: usize) -> Self {
        let cost = nodes + 10 * pods;
        Self {
            trials: (30_000 / cost.max(1)).clamp(6, 60),
            fixes: if cost > 1000 { 3 } else { MAX_FIXES },
            rivals: if nodes > 500 { 0 } else { 5000 / nodes.max(10) },
            both_ties: cost <= 500,
        }
    }
}

/// All that is worth simulating for a case, in any order.
pub type Proposer = fn(&Case<'_>) -> Vec<Candidate>;

struct Search<'a> {
    proposer: Proposer,
    cluster: &'a Cluster,
    base: Simulation,
    workload: &'a WorkloadId,
    waiting: Vec<Arc<Pod>>,
    effort: Effort,
    advice: Advice,
}

/// How a candidate ended.
struct Trial {
    candidate: Candidate,
    end: Simulation,
    outcome: Summary,
    /// The workload's pods that still have no node.
    waiting: Vec<Arc<Pod>>,
}

impl Trial {
    fn does_harm(&self) -> bool {
        let Summary { newly_stuck, lost, blocked, refused, .. } = &self.outcome;
        let is_own = |pod| self.waiting.contains(pod);
        !(newly_stuck.iter().all(is_own) && lost.is_empty() && blocked.is_empty() && refused.is_empty())
    }

    fn works(&self) -> bool {
        self.waiting.is_empty() && self.outcome.stalled.is_empty() && !self.does_harm()
    }
}

fn waiting_pods(cluster: &Cluster, workload: &WorkloadId) -> Vec<Arc<Pod>> {
    cluster.pods_of(workload).filter(|pod| pod.node.is_none() && pod.is_waiting()).cloned().collect()
}

/// Fixes for the workload of `pod`, aimed at what stops that pod. There are none for a pod that the scheduler can
/// place.
pub fn search(
    cluster: &Cluster,
    profiles: &Profiles,
    pod: &Arc<Pod>,
    proposer: Proposer,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    if pod.node.is_some() || !can_simulate(cluster) || cluster.coverage.lacks_pods() {
        return Ok(Advice::default());
    }
    let workload = &cluster.workload_of(pod);
    let mut waiting = waiting_pods(cluster, workload);
    waiting.order_by(|other| other.key != pod.key);
    let effort = Effort::new(cluster.nodes().len(), cluster.pods_of(workload).count());
    let others = cluster.waiting_pods().filter(|other| other.node.is_none() && cluster.workload_of(other) != *workload);

    let mut base = Simulation::new(cluster, profiles, &token.silent()).hurried();
    // What is about to happen anyway, such as another pod's preemption, is neither to a fix's credit nor its fault.
    base.admit_waiting(others.take(effort.rivals))?;
    base.run()?;
    base.admit_waiting(waiting.iter())?;
    if !base.is_stuck(pod) && pod.spec.scheduling_gates.is_empty() && profiles.serving(pod).is_some() {
        return Ok(Advice::default());
    }
    let mut search = Search { proposer, cluster, base, workload, waiting, effort, advice: Advice::default() };
    search.run()?;
    search.advice.fixes.order_by(|fix| (fix.impact, Reverse(fix.frees)));
    Ok(search.advice)
}

impl Search<'_> {
    /// For the first of `waiting`, the lowest impact first.
    fn propose(&self, simulation: &Simulation, waiting: &[Arc<Pod>]) -> Vec<Candidate> {
        let Some(pod) = waiting.first() else { return Vec::new() };
        let cluster = simulation.cluster();
        let evaluation = &SchedulingCycle::new(cluster, simulation.profiles(), pod).evaluate();
        let is_served = simulation.profiles().serving(pod).is_some();
        let case = Case { cluster, workload: self.workload, pod, waiting, evaluation, is_served };
        let mut distinct: Vec<Candidate> = Vec::new();
        for candidate in (self.proposer)(&case).into_iter().ordered_by(Candidate::rank) {
            if !distinct.iter().any(|known| known.remedies == candidate.remedies) {
                distinct.push(candidate);
            }
        }
        distinct
    }

    fn run(&mut self) -> Result<(), Cancelled> {
        let mut candidates = self.propose(&self.base, &self.waiting);
        for _ in 0..MAX_ROUNDS {
            // Some trials are kept for pairs, in case no single change is enough.
            let share = if self.advice.fixes.is_empty() {
                self.effort.trials - self.effort.trials / 3
            } else {
                self.effort.trials
            };
            let failed = self.try_each(candidates, share)?;
            let has_sound_command = |fix: &Fix| fix.impact < Impact::Disruptive && is_within_api(&fix.remedies);
            if self.advice.fixes.iter().any(has_sound_command) || self.effort.trials == 0 {
                break;
            }
            let hopeful =
                failed.into_iter().filter(|trial| !trial.does_harm() && is_within_api(&trial.candidate.remedies));
            let hopeful = hopeful.ordered_by(|trial| (trial.waiting.len(), trial.candidate.rank()));
            let max = MAX_EXTENDED.min(self.effort.trials.div_ceil(4));
            candidates =
                hopeful.take(max).flat_map(|trial| self.extensions(&trial)).ordered_by(Candidate::rank).collect();
        }
        Ok(())
    }

    /// The trial's candidate together with each that is aimed at what still stops the workload.
    fn extensions(&self, trial: &Trial) -> Vec<Candidate> {
        let mut first = trial.candidate.clone();
        first.remedies.retain(|remedy| !remedy.is_a::<Retry>());
        // A second try at the same thing is no pair.
        let adds_to_it = |remedy: &AnyRemedy| {
            if remedy.is_a::<ScaleDown>() || remedy.is_a::<Retry>() || remedy.is_outside_api() {
                return false;
            }
            remedy.changed_workload().is_none() || !first.remedies.iter().any(|own| is_variant(own, remedy))
        };
        let next =
            self.propose(&trial.end, &trial.waiting).into_iter().filter(|next| next.remedies.iter().all(adds_to_it));
        next.map(|next| first.clone().and(&next)).collect()
    }

    /// Whether the fixes found so far leave no reason to offer this one.
    fn is_needless(&self, candidate: &Candidate) -> bool {
        let is_desperate = candidate.only::<ScaleDown>().is_some() || candidate.rank().1 > 1;
        let outdoes = |fix: &Fix| {
            let mut remedies = fix.remedies.iter().filter(|remedy| fix.remedies.len() == 1 || !remedy.is_a::<Retry>());
            let is_milder_version = remedies.all(|own| candidate.remedies.iter().any(|other| is_variant(own, other)));
            let suffices = fix.impact == Impact::Correction || (is_desperate && is_within_api(&fix.remedies));
            is_milder_version || (suffices && candidate.impact >= Impact::Concession)
        };
        !candidate.is_tempting && self.advice.fixes.iter().any(outdoes)
    }

    /// Returns the trials that failed.
    fn try_each(&mut self, candidates: Vec<Candidate>, max: usize) -> Result<Vec<Trial>, Cancelled> {
        let mut failed = Vec::new();
        let floor = self.effort.trials - max;
        for candidate in candidates {
            if self.advice.fixes.len() == self.effort.fixes || self.effort.trials <= floor {
                break;
            }
            if self.is_needless(&candidate) || !candidate.remedies.iter().all(|remedy| remedy.is_real(self.cluster)) {
                continue;
            }
            match self.trial_with_enough_nodes(candidate.clone()) {
                Err(StepError::Cancelled(cancelled)) => return Err(cancelled),
                Err(error @ StepError::SelectorIsFixed { .. }) => self.note_dead_end(&candidate, Err(error)),
                Err(_) => {}
                Ok(trial) if trial.works() => self.confirm(trial)?,
                Ok(trial) => {
                    self.note_dead_end(&candidate, Ok(trial.outcome.clone()));
                    failed.push(trial);
                }
            }
        }
        Ok(failed)
    }

    /// Where the real cluster breaks ties at random, a fix must not depend on luck.
    fn confirm(&mut self, Trial { candidate, outcome, .. }: Trial) -> Result<(), Cancelled> {
        if self.effort.both_ties {
            match self.trial(candidate.clone(), Ties::LastByName) {
                Err(StepError::Cancelled(cancelled)) => return Err(cancelled),
                Ok(again) if again.works() && again.candidate.remedies == candidate.remedies => {}
                _ => return Ok(()),
            }
        }
        let was_stuck = |pod: &Arc<Pod>| self.base.is_stuck(pod) || self.waiting.contains(pod);
        let frees = outcome.freed.iter().filter(|pair| was_stuck(&pair.before)).count();
        let impact =
            if outcome.broken_budgets.is_empty() { candidate.impact } else { candidate.impact.max(Impact::Disruptive) };
        let steps = candidate.steps();
        self.advice.fixes.push(Fix {
            workload: self.workload.clone(),
            remedies: candidate.remedies,
            steps,
            frees,
            impact,
            outcome,
        });
        Ok(())
    }

    fn note_dead_end(&mut self, candidate: &Candidate, outcome: Result<Summary, StepError>) {
        let is_known = self.advice.dead_ends.iter().any(|known| is_variant(&known.remedies[0], &candidate.remedies[0]));
        if candidate.is_tempting && !is_known && self.advice.dead_ends.len() < MAX_DEAD_ENDS {
            let steps = candidate.steps();
            self.advice.dead_ends.push(DeadEnd {
                workload: self.workload.clone(),
                remedies: candidate.remedies.clone(),
                steps,
                outcome,
            });
        }
    }

    /// One new node shows how many pods a node takes, and so how many nodes it needs.
    fn trial_with_enough_nodes(&mut self, mut candidate: Candidate) -> Result<Trial, StepError> {
        self.effort.trials -= 1;
        let mut trial = self.trial(candidate.clone(), Ties::FirstByName)?;
        for _ in 0..3 {
            let Some(addition) = candidate.only::<AddNodes>() else { break };
            let Summary { freed, restarted, moved, .. } = &trial.outcome;
            if trial.waiting.is_empty() || freed.len() + restarted + moved.len() == 0 || candidate.is_tempting {
                break;
            }
            let placed = self.waiting.len().saturating_sub(trial.waiting.len()).max(1);
            let more = (addition.count * trial.waiting.len()).div_ceil(placed);
            let count = (addition.count + more).min(MAX_NEW_NODES);
            candidate.remedies = vec![Arc::new(AddNodes { count, ..addition.clone() })];
            trial = self.trial(candidate.clone(), Ties::FirstByName)?;
        }
        Ok(trial)
    }

    fn trial(&self, mut candidate: Candidate, ties: Ties) -> Result<Trial, StepError> {
        let mut end = self.base.clone();
        end.break_ties(ties);
        let mut journals = Vec::new();
        for remedy in &candidate.remedies {
            if remedy.is_a::<MovePods>() {
                for step in remedy.steps() {
                    journals.push(step.take(&mut end)?);
                }
            } else {
                journals.push(Step::take_together(&remedy.steps(), &mut end)?);
            }
        }
        // Some controllers leave a waiting pod as it is, whatever their template now says.
        let is_edited = candidate
            .remedies
            .iter()
            .filter_map(|remedy| remedy.as_a::<EditTemplate>())
            .any(|edit| edit.target == *self.workload);
        let untouched = self
            .waiting
            .iter()
            .filter(|pod| end.cluster().pod(&pod.key).is_some_and(|now| Arc::ptr_eq(now, pod)))
            .cloned()
            .collect_vec();
        if is_edited && !untouched.is_empty() && self.workload.controller_type() != ControllerType::Deployment {
            let retry = Retry::new(self.workload, &untouched);
            journals.push(Step::take_together(&retry.steps(), &mut end)?);
            candidate.remedies.push(Arc::new(retry));
        }
        let mut outcome = Summary::of_pods(&self.base, &end, &journals.iter().collect_vec());
        // Another workload that was stuck and stays so is no mark against the fix.
        let matters = |id: &WorkloadId| id == self.workload || waiting_pods(self.base.cluster(), id).is_empty();
        outcome.stalled.retain(|(id, ..)| matters(id));
        outcome.refused.retain(|(id, ..)| matters(id) && !self.base.refusals().any(|(known, ..)| known == *id));
        outcome.newly_stuck.retain(|pod| {
            matters(&end.cluster().workload_of(pod)) || outcome.freed.iter().all(|pair| pair.after.owner != pod.owner)
        });
        // What stops a pod from before the change says nothing about what to try next.
        let mut waiting = waiting_pods(end.cluster(), self.workload);
        waiting.order_by(|pod| self.cluster.pod(&pod.key).is_some_and(|old| Arc::ptr_eq(old, pod)));
        Ok(Trial { candidate, end, outcome, waiting })
    }
}

/// Whether two remedies are the same idea, in different doses.
fn is_variant(a: &AnyRemedy, b: &AnyRemedy) -> bool {
    let same_idea = |a: &Edit, b: &Edit| match (a, b) {
        (Edit::Spread(_, a), Edit::Spread(_, b)) => a.first().map(discriminant) == b.first().map(discriminant),
        (Edit::Neighbours(_, a), Edit::Neighbours(_, b)) => discriminant(a) == discriminant(b),
        _ => a.verb() == b.verb(),
    };
    match (a.as_a::<EditTemplate>(), b.as_a::<EditTemplate>()) {
        (Some(a), Some(b)) => a.target == b.target && a.edits.iter().all(|a| b.edits.iter().any(|b| same_idea(a, b))),
        _ => a.is_same_kind_as(&**b),
    }
}

fn is_within_api(remedies: &[AnyRemedy]) -> bool {
    !remedies.iter().any(|remedy| remedy.is_outside_api())
}
