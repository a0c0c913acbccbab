//! Pulling each lever in a simulation, as far as it takes to get the group started.

use std::sync::Arc;

use itertools::Itertools;

use super::levers::{Lever, Standing};
use crate::addons::autoscaling::Forecast;
use crate::addons::queueing::{Cause, Group, Outlook};
use crate::addons::{Queues, registrations};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::fixes::advice::{Advice, DeadEnd, Fix};
use crate::fixes::candidate::Candidate;
use crate::fixes::impact::Impact;
use crate::fixes::plan::Plan;
use crate::fixes::remedies::{AddNodes, ChangeQueue};
use crate::fixes::remedy::{AnyRemedy, Remedy};
use crate::model::{OrderBy, OrderedBy};
use crate::simulation::{CancelToken, Cancelled, Simulation, Step, StepError, Summary, can_simulate};

const MAX_FIXES: usize = 5;
const MAX_DEAD_ENDS: usize = 2;
/// How often one lever is pulled further.
const MAX_PULLS: usize = 6;
/// Searches times groups, for a report on all of them. Every trial runs all the queues.
const MAX_WORK: usize = 2000;

/// For how many groups a report on the whole cluster can afford to search.
pub fn group_searches(cluster: &Cluster) -> usize {
    MAX_WORK / (registrations(cluster).len() + cluster.nodes().len() / 4).max(1)
}

pub fn search_for_group(
    cluster: &Cluster,
    profiles: &Profiles,
    group: &Arc<Group>,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    let mut advice = Advice::default();
    if !can_simulate(cluster) || cluster.coverage.lacks_pods() {
        return Ok(advice);
    }
    let queues = &queues_of(cluster);
    let search = Search {
        base: Simulation::new(cluster, profiles, &token.silent()).hurried(),
        start: Standing { cluster, queues, group },
    };
    for (lever, candidate) in search.start.candidates().into_iter().ordered_by(|(_, own)| own.impact) {
        let trial = match search.pull(&lever, candidate) {
            Ok(trial) => trial,
            Err(StepError::Cancelled(cancelled)) => return Err(cancelled),
            Err(_) => continue,
        };
        let Trial { candidate, outcome, works, .. } = trial;
        let (workload, steps) = (group.job.clone(), candidate.steps());
        let Candidate { remedies, impact, is_tempting } = candidate;
        // An answer of which only a part is needed has been given already.
        let is_known = |fix: &Fix| fix.remedies.iter().all(|own| remedies.contains(own));
        if works && !advice.fixes.iter().any(is_known) {
            advice.fixes.push(Fix {
                frees: if outcome.queued.is_empty() { outcome.freed.len() + outcome.added.len() } else { 0 },
                leaves: 0,
                impact: if outcome.evicted_jobs().next().is_some() { impact.max(Impact::Disruptive) } else { impact },
                plan: Plan::new(cluster, &remedies),
                is_upstream: false,
                rivals_left_out: 0,
                workload,
                remedies,
                steps,
                outcome,
            });
        } else if !works && is_tempting && advice.dead_ends.len() < MAX_DEAD_ENDS {
            advice.dead_ends.push(DeadEnd { workload, remedies, steps, outcome: Ok(outcome) });
        }
    }
    advice.fixes.order_by(|fix| (fix.impact, !fix.outcome.queued.is_empty()));
    advice.fixes.truncate(MAX_FIXES);
    Ok(advice)
}

fn queues_of(cluster: &Cluster) -> Queues {
    Queues::of(cluster, &Forecast::default(), cluster.coverage.as_of)
}

struct Search<'a> {
    base: Simulation,
    start: Standing<'a>,
}

struct Trial {
    candidate: Candidate,
    end: Simulation,
    queues: Queues,
    /// Its `queued` has the group, if that still waits.
    outcome: Summary,
    works: bool,
}

impl Search<'_> {
    fn pull(&self, lever: &Lever, candidate: Candidate) -> Result<Trial, StepError> {
        let mut trial = self.trial(candidate)?;
        match lever {
            Lever::Once => {}
            Lever::Size => return self.largest(trial),
            _ => {
                for _ in 0..MAX_PULLS {
                    let Some(further) = trial.further(lever).filter(|_| !trial.works) else { break };
                    trial = self.trial(further)?;
                }
            }
        }
        Ok(trial)
    }

    /// Given the trial with a single pod.
    fn largest(&self, mut best: Trial) -> Result<Trial, StepError> {
        let group = self.start.group;
        let (mut enough, mut too_many) = (1, group.minimum.unwrap_or(group.size));
        while best.works && enough + 1 < too_many {
            let size = usize::midpoint(enough, too_many);
            match self.start.sized(size).map(|candidate| self.trial(candidate)).transpose()? {
                Some(trial) if trial.works => (enough, best) = (size, trial),
                _ => too_many = size,
            }
        }
        Ok(best)
    }

    fn trial(&self, candidate: Candidate) -> Result<Trial, StepError> {
        let mut end = self.base.clone();
        let journal = Step::take_together(&candidate.steps(), &mut end)?;
        let queues = queues_of(end.cluster());
        let mut outcome = Summary::of_pods(&self.base, &end, &[&journal]);
        outcome.queued = self.left_in(&queues).cloned().collect();
        let job = &self.start.group.job;
        let harms_others = outcome.newly_stuck.iter().any(|pod| {
            let id = end.cluster().workload_of(pod);
            // The pods of a job that gets in on the way had no node before either.
            id != *job && queues.group_of(pod).is_none()
        });
        let is_whole = outcome.refused.is_empty() && !harms_others;
        let works = is_whole && (outcome.queued.is_empty() || self.is_freed_to_wait(&end, &outcome.queued)?);
        Ok(Trial { candidate, end, queues, outcome, works })
    }

    /// The job's groups that still lack what the one in question lacked.
    fn left_in<'q>(&self, queues: &'q Queues) -> impl Iterator<Item = &'q Arc<Group>> {
        let before = self.start.group;
        let has_enough = |group: &Group| {
            let only_checks =
                !group.causes.is_empty() && group.causes.iter().all(|own| matches!(own, Cause::Check { .. }));
            let has_minimum = group.is_admitted && !before.is_admitted && group.outlook != Outlook::Released;
            has_minimum || (only_checks && group.causes != before.causes)
        };
        queues.groups.iter().filter(move |group| group.job == before.job && !has_enough(group))
    }

    /// Whether a job that was stuck now waits its turn, and would run when that comes.
    fn is_freed_to_wait(&self, end: &Simulation, left: &[Arc<Group>]) -> Result<bool, Cancelled> {
        let before = self.start.group;
        if !before.is_stuck() || before.job.kind.rolls() || left.iter().any(|group| group.outlook != Outlook::Turn) {
            return Ok(false);
        }
        let mut alone = end.clone();
        alone.finish_all_but(&before.job);
        alone.run()?;
        Ok(self.left_in(&queues_of(alone.cluster())).next().is_none())
    }
}

impl Trial {
    /// Its candidate with more of the same, by what is still held against the group.
    fn further(&self, lever: &Lever) -> Option<Candidate> {
        let standing =
            Standing { cluster: self.end.cluster(), queues: &self.queues, group: self.outcome.queued.first()? };
        let (_, next) = standing.candidates().into_iter().find(|(own, _)| own == lever)?;
        let merged = |last: &AnyRemedy| -> Option<AnyRemedy> {
            if let Some((first, second)) = last.as_a::<ChangeQueue>().zip(next.only::<ChangeQueue>()) {
                return Some(Arc::new(first.then(second)));
            }
            let (first, second) = last.as_a::<AddNodes>().zip(next.only::<AddNodes>())?;
            first.for_nodes(first.count + second.count)
        };
        let remedies = match self.candidate.remedies.iter().exactly_one().ok().and_then(merged) {
            Some(both) => vec![both],
            None => self.candidate.remedies.iter().chain(&next.remedies).cloned().collect(),
        };
        Some(Candidate { remedies, impact: self.candidate.impact.max(next.impact), ..self.candidate })
    }
}
