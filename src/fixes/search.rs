//! Simulating candidates, the lowest impact first, until there are enough fixes or the trials are used up.

use std::cmp::Reverse;
use std::mem::discriminant;
use std::sync::Arc;

use itertools::Itertools;

use super::advice::{Advice, DeadEnd, Fix};
use super::aim::Aim;
use super::candidate::Candidate;
use super::case::Case;
use super::impact::Impact;
use super::operations::ByHand;
use super::plan::Plan;
use super::remedies::{ChangePool, EditTemplate, Retry, Rollback, ScaleDown};
use super::remedy::AnyRemedy;
use super::trial::{Bench, Trial, is_escort, waiting_pods};
use crate::addons::{has_autoscaler, is_placed_with_gang};
use crate::cluster::Cluster;
use crate::engine::{Profiles, SchedulingCycle};
use crate::history::Rollout;
use crate::model::{OrderBy, OrderedBy, Pod, WorkloadId};
use crate::simulation::{CancelToken, Cancelled, Edit, Simulation, StepError, Summary, Ties, Work, can_simulate};

const MAX_FIXES: usize = 5;
const MAX_DEAD_ENDS: usize = 2;
/// How many failed candidates are given a further remedy, and how many times over.
const MAX_EXTENDED: usize = 3;
const MAX_ROUNDS: usize = 3;

/// How many waiting pods of other workloads may compete for the room that a fix makes, and of how many controllers.
const MAX_RIVALS: usize = 200;
const MAX_RIVAL_OWNERS: usize = 50;

const FEWEST_TRIALS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    Full,
    /// Up to the first fix, and with no other waiting pod in the way.
    Quick,
}

/// How thorough a search can afford to be. A trial replaces the workload's pods, so that goes by their number, and never
/// by the size of the cluster.
#[derive(Clone, Copy)]
struct Effort {
    trials: usize,
    fixes: usize,
    both_ties: bool,
}

impl Effort {
    const QUICK: Self = Self { trials: FEWEST_TRIALS, fixes: 1, both_ties: false };

    fn for_workload(cluster: &Cluster, workload: &WorkloadId) -> Self {
        let pods = cluster.pods_of(workload).filter(|pod| !pod.is_finished()).count();
        Self {
            trials: (3000 / pods.max(1)).clamp(FEWEST_TRIALS, 60),
            fixes: if pods > 100 { 3 } else { MAX_FIXES },
            both_ties: pods <= 50,
        }
    }
}

/// All that is worth simulating for a case, in any order.
pub type Proposer = fn(&Case<'_>) -> Vec<Candidate>;

struct Search<'a> {
    proposer: Proposer,
    bench: Bench<'a>,
    effort: Effort,
    advice: Advice,
}

/// Fixes for the workload of `pod`, aimed at what stops that pod. There are none for a pod that the scheduler can
/// place.
pub fn search(
    cluster: &Cluster,
    profiles: &Profiles,
    pod: &Arc<Pod>,
    proposer: Proposer,
    thoroughness: Thoroughness,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    if pod.node.is_some() || !can_simulate(cluster) || cluster.coverage.lacks_pods() {
        return Ok(Advice::default());
    }
    let workload = &cluster.workload_of(pod);
    let mut waiting = waiting_pods(cluster, workload);
    waiting.order_by(|other| other.key != pod.key);
    let (effort, rivals) = match thoroughness {
        Thoroughness::Full => (Effort::for_workload(cluster, workload), rivals(cluster, workload)),
        Thoroughness::Quick => (Effort::QUICK, Vec::new()),
    };
    let left_out = cluster.unplaced_count().saturating_sub(waiting.len() + rivals.len());

    let mut base = Simulation::new(cluster, profiles, &token.silent()).hurried();
    // What is about to happen anyway, such as another pod's preemption, is neither to a fix's credit nor its fault.
    base.admit_waiting(rivals.into_iter())?;
    base.run()?;
    base.admit_waiting(waiting.iter())?;
    let is_up_to_scheduler = profiles.serving(pod).is_some() && !is_placed_with_gang(cluster, pod);
    if !base.is_stuck(pod) && pod.spec.scheduling_gates.is_empty() && is_up_to_scheduler {
        return Ok(Advice::default());
    }
    if has_autoscaler(cluster) && would_mislead(&base, pod, workload)? {
        base.stop_autoscaler();
    }
    let mut search =
        Search { proposer, bench: Bench { cluster, base, workload, waiting }, effort, advice: Advice::default() };
    search.run()?;
    search.advice.fixes.order_by(|fix| (fix.rank(), Reverse(fix.frees)));
    search.advice.fixes.iter_mut().for_each(|fix| fix.rivals_left_out = left_out);
    Ok(Advice { is_cut_short: thoroughness == Thoroughness::Quick, ..search.advice })
}

fn rivals<'a>(cluster: &'a Cluster, workload: &WorkloadId) -> Vec<&'a Arc<Pod>> {
    let others = cluster.waiting_pods().filter(|other| other.node.is_none() && cluster.workload_of(other) != *workload);
    let by_owner = others.chunk_by(|other| other.controller().unwrap_or_else(|| WorkloadId::pod(&other.key)));
    by_owner.into_iter().take(MAX_RIVAL_OWNERS).flat_map(|(_, pods)| pods).take(MAX_RIVALS).collect()
}

/// For a workload whose new pods are refused: the rollback, if that has it run again.
pub fn search_rollback(
    cluster: &Cluster,
    profiles: &Profiles,
    workload: &WorkloadId,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    let rollback =
        Rollout::under_way(cluster, workload, None, None).and_then(|own| Rollback::of(cluster, workload, own));
    let Some(rollback) = rollback.filter(|_| can_simulate(cluster) && !cluster.coverage.lacks_pods()) else {
        return Ok(Advice::default());
    };
    let base = Simulation::new(cluster, profiles, &token.silent()).hurried();
    let bench = Bench { cluster, base, workload, waiting: waiting_pods(cluster, workload) };
    let effort = Effort::for_workload(cluster, workload);
    let mut search = Search { proposer: |_| Vec::new(), bench, effort, advice: Advice::default() };
    search.try_each(vec![Candidate::new(Impact::Correction, rollback)], 1)?;
    Ok(Advice { dead_ends: Vec::new(), ..search.advice })
}

/// Whether the model finds a node that the real autoscaler doesn't, so that any change would seem to work.
fn would_mislead(base: &Simulation, pod: &Pod, workload: &WorkloadId) -> Result<bool, Cancelled> {
    let mut untouched = base.clone();
    untouched.run()?;
    Ok(base.defies_autoscaler_model(pod) || waiting_pods(untouched.cluster(), workload).is_empty())
}

impl Search<'_> {
    /// For the first of `waiting`, the lowest impact first.
    fn propose(&self, simulation: &Simulation, waiting: &[Arc<Pod>]) -> Vec<Candidate> {
        let Some(pod) = waiting.first() else { return Vec::new() };
        let cluster = simulation.cluster();
        simulation.token().spend(Work::Proposals { nodes: cluster.nodes().len() });
        let evaluation = &SchedulingCycle::new(cluster, simulation.profiles(), pod).evaluate();
        let is_served = simulation.profiles().serving(pod).is_some() || is_placed_with_gang(cluster, pod);
        let case = Case { cluster, workload: self.bench.workload, pod, waiting, evaluation, is_served };
        let mut distinct: Vec<Candidate> = Vec::new();
        let aim = Aim::new(&case);
        for candidate in
            (self.proposer)(&case).iter().flat_map(|candidate| aim.ways(candidate)).ordered_by(Candidate::rank)
        {
            if !distinct.iter().any(|known| known.remedies == candidate.remedies) {
                distinct.push(candidate);
            }
        }
        distinct
    }

    fn run(&mut self) -> Result<(), Cancelled> {
        let mut candidates = self.propose(&self.bench.base, &self.bench.waiting);
        for _ in 0..MAX_ROUNDS {
            // Some trials are kept for pairs, in case no single change is enough.
            let share = if self.advice.fixes.is_empty() {
                self.effort.trials - self.effort.trials / 3
            } else {
                self.effort.trials
            };
            let failed = self.try_each(candidates, share)?;
            let has_sound_command =
                |fix: &Fix| fix.impact < Impact::Disruptive && fix.leaves == 0 && is_within_api(&fix.remedies);
            if self.advice.fixes.iter().any(has_sound_command) || self.effort.trials == 0 {
                break;
            }
            let cramped = failed.iter().filter_map(|trial| self.bench.without_surge(trial)).collect::<Vec<_>>();
            let hopeful =
                failed.into_iter().filter(|trial| !trial.does_harm() && is_within_api(&trial.candidate.remedies));
            let hopeful = hopeful.ordered_by(|trial| (trial.waiting.len(), trial.candidate.rank()));
            let max = MAX_EXTENDED.min(self.effort.trials.div_ceil(4));
            candidates = hopeful
                .take(max)
                .flat_map(|trial| self.extensions(&trial))
                .chain(cramped)
                .ordered_by(Candidate::rank)
                .collect();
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
            if remedy.changed_workload().is_some()
                && first.remedies.iter().chain([remedy]).any(|own| own.is_a::<Rollback>())
            {
                return false;
            }
            (remedy.changed_workload().is_none() && !remedy.is_a::<ChangePool>())
                || !first.remedies.iter().any(|own| is_variant(own, remedy))
        };
        let next =
            self.propose(&trial.end, &trial.waiting).into_iter().filter(|next| next.remedies.iter().all(adds_to_it));
        next.map(|next| first.clone().and(&next)).collect()
    }

    /// Whether the fixes found so far leave no reason to offer this one.
    fn is_needless(&self, candidate: &Candidate) -> bool {
        let is_desperate = candidate.only::<ScaleDown>().is_some() || candidate.rank().1 > 1;
        let outdoes = |fix: &Fix| {
            let mut remedies = fix.remedies.iter().filter(|remedy| fix.remedies.len() == 1 || !is_escort(remedy));
            let is_milder_version = remedies.all(|own| candidate.remedies.iter().any(|other| is_variant(own, other)));
            // After a rollback the change is still wanted, so the ways to make it fit are worth having.
            let is_final = fix.impact == Impact::Correction && !fix.is_rollback();
            let suffices = (is_final || is_desperate) && fix.plan.has_commands() && fix.leaves == 0;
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
            if self.is_needless(&candidate)
                || !candidate.remedies.iter().all(|remedy| remedy.is_real(self.bench.cluster))
            {
                continue;
            }
            self.effort.trials -= 1;
            match self.bench.sized_trial(&candidate) {
                Err(StepError::Cancelled(cancelled)) => return Err(cancelled),
                Err(error @ (StepError::SelectorIsFixed { .. } | StepError::Refused(_))) => {
                    self.note_dead_end(&candidate, Err(error));
                }
                Err(_) => {}
                Ok(trial) if self.bench.accepts(&trial) => self.confirm(trial)?,
                Ok(trial) => {
                    self.note_dead_end(&candidate, Ok(trial.outcome.clone()));
                    failed.push(trial);
                }
            }
        }
        Ok(failed)
    }

    /// Where the real cluster breaks ties at random, a fix must not depend on luck.
    fn confirm(&mut self, Trial { candidate, remedies, outcome, waiting, .. }: Trial) -> Result<(), Cancelled> {
        let bench = &self.bench;
        if self.effort.both_ties {
            match bench.trial(candidate.clone(), Ties::LastByName) {
                Err(StepError::Cancelled(cancelled)) => return Err(cancelled),
                Ok(again) if bench.accepts(&again) && again.remedies == remedies => {}
                _ => return Ok(()),
            }
        }
        let was_stuck = |pod: &Arc<Pod>| bench.base.is_stuck(pod) || bench.waiting.contains(pod);
        let mut frees = outcome.freed.iter().filter(|pair| was_stuck(&pair.before)).count();
        // The pods of a revision that is taken back end their wait too.
        if remedies.iter().any(|remedy| remedy.is_a::<Rollback>()) {
            frees = frees.max(bench.waiting.len().saturating_sub(waiting.len()));
        }
        let mut plan = Plan::new(bench.cluster, &remedies);
        // An operator would undo what holds the rollout back.
        let takes_last_pod = outcome.outages.contains(bench.workload) && bench.rolls_ready_pods_first();
        if takes_last_pod {
            plan = plan.left_to_hand(ByHand(
                "its StatefulSet would replace the last ready pod before the one that waits".to_owned(),
            ));
        }
        let is_disruptive = takes_last_pod || !outcome.broken_budgets.is_empty();
        let impact = if is_disruptive { candidate.impact.max(Impact::Disruptive) } else { candidate.impact };
        let steps = remedies.iter().flat_map(|remedy| remedy.steps()).collect();
        self.advice.fixes.push(Fix {
            workload: bench.workload.clone(),
            remedies,
            steps,
            frees,
            leaves: waiting.len(),
            impact,
            outcome,
            plan,
            is_upstream: false,
            rivals_left_out: 0,
        });
        Ok(())
    }

    fn note_dead_end(&mut self, candidate: &Candidate, outcome: Result<Summary, StepError>) {
        let is_known = self.advice.dead_ends.iter().any(|known| is_variant(&known.remedies[0], &candidate.remedies[0]));
        // Anyone would mend a slip by hand, and should know that the new pods would be refused.
        let is_refused = outcome.as_ref().map_or(true, |outcome| !outcome.refused.is_empty());
        let is_tempting = candidate.is_tempting || (candidate.impact == Impact::Correction && is_refused);
        if is_tempting && !is_known && self.advice.dead_ends.len() < MAX_DEAD_ENDS {
            let steps = candidate.steps();
            self.advice.dead_ends.push(DeadEnd {
                workload: self.bench.workload.clone(),
                remedies: candidate.remedies.clone(),
                steps,
                outcome,
            });
        }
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
