//! Simulating one candidate, with what its controller needs besides.

use std::sync::Arc;

use itertools::Itertools;

use super::candidate::Candidate;
use super::impact::Impact;
use super::remedies::{AddNodes, ChangeStrategy, EditTemplate, Readmit, ResumeRollout, Retry, Rollback, RolloutBrake};
use super::remedy::AnyRemedy;
use crate::cluster::Cluster;
use crate::engine::SchedulingCycle;
use crate::model::{ControllerType, OrderBy, Pod, WorkloadId, WorkloadKind};
use crate::simulation::{Journal, Refusal, RolloutSetting, Simulation, Step, StepError, Summary, Ties};

const MAX_NEW_NODES: usize = 1000;

/// The stuck workload, in the cluster that every trial starts from.
pub struct Bench<'a> {
    /// As it really is, while `base` has what is about to happen anyway.
    pub cluster: &'a Cluster,
    pub base: Simulation,
    pub workload: &'a WorkloadId,
    pub waiting: Vec<Arc<Pod>>,
}

/// How a candidate ended.
pub struct Trial {
    pub candidate: Candidate,
    /// The candidate's, among those that get the controller to act on them.
    pub remedies: Vec<AnyRemedy>,
    pub end: Simulation,
    pub outcome: Summary,
    /// The workload's pods that still have no node.
    pub waiting: Vec<Arc<Pod>>,
}

impl Trial {
    pub fn does_harm(&self) -> bool {
        let Summary { newly_stuck, lost, blocked, refused, held, failed_jobs, .. } = &self.outcome;
        let is_own = |pod| self.waiting.contains(pod);
        let is_whole = lost.is_empty() && refused.is_empty() && held.is_empty() && failed_jobs.is_empty();
        !(is_whole && blocked.is_empty() && newly_stuck.iter().all(is_own))
    }

    pub fn works(&self) -> bool {
        self.waiting.is_empty() && self.outcome.stalled.is_empty() && !self.does_harm()
    }
}

pub fn waiting_pods(cluster: &Cluster, workload: &WorkloadId) -> Vec<Arc<Pod>> {
    cluster.pods_of(workload).filter(|pod| pod.node.is_none() && pod.is_waiting()).cloned().collect()
}

/// Whether it is of a sort that a trial adds, to get the controller to act on the others.
pub fn is_escort(remedy: &AnyRemedy) -> bool {
    remedy.is_a::<Retry>() || remedy.is_a::<RolloutBrake>() || remedy.is_a::<ResumeRollout>()
}

impl Bench<'_> {
    pub fn trial(&self, candidate: Candidate, ties: Ties) -> Result<Trial, StepError> {
        let mut end = self.base.clone();
        end.break_ties(ties);
        let mut of_templates =
            candidate.remedies.iter().filter(|own| own.is_a::<EditTemplate>() || own.is_a::<Rollback>());
        let is_edited = of_templates.any(|own| own.changed_workload() == Some(self.workload));
        let is_braked =
            is_edited && self.rolls_ready_pods_first() && self.cluster.owners_above(self.workload).next().is_none();
        let mut remedies = candidate.remedies.clone();
        if is_braked {
            remedies.insert(0, Arc::new(RolloutBrake::On(self.workload.clone())));
        }
        if is_edited && self.cluster.workload(self.workload).is_some_and(|own| own.spec.paused) {
            remedies.push(Arc::new(ResumeRollout(self.workload.clone())));
        }
        let mut journals = Vec::new();
        for remedy in &remedies {
            carry_out(remedy, &mut end, &mut journals)?;
        }

        // Some controllers leave a waiting pod as it is, whatever their template now says.
        // All do if only admission has changed.
        let needs_retry = if is_edited {
            self.workload.controller_type() != ControllerType::Deployment
        } else {
            remedies.iter().any(|own| own.is_a::<Readmit>())
        };
        let is_untouched = |pod: &&Arc<Pod>| end.cluster().pod(&pod.key).is_some_and(|now| Arc::ptr_eq(now, pod));
        let untouched = self.waiting.iter().filter(is_untouched).cloned().collect_vec();
        let retry = (needs_retry && !untouched.is_empty())
            .then(|| Arc::new(Retry::new(self.workload, &untouched)) as AnyRemedy);
        let release = is_braked.then(|| {
            let ready = self.cluster.pods_of(self.workload).filter(|pod| pod.ready).count() + untouched.len();
            Arc::new(RolloutBrake::Off(self.workload.clone(), ready)) as AnyRemedy
        });
        for remedy in retry.into_iter().chain(release) {
            carry_out(&remedy, &mut end, &mut journals)?;
            remedies.push(remedy);
        }

        let outcome = self.outcome(&end, &journals);
        // What stops a pod from before the change says nothing about what to try next.
        let mut waiting = waiting_pods(end.cluster(), self.workload);
        waiting.order_by(|pod| self.cluster.pod(&pod.key).is_some_and(|old| Arc::ptr_eq(old, pod)));
        Ok(Trial { candidate, remedies, end, outcome, waiting })
    }

    /// Whether it is a rollback that ends the wait of every new pod, and leaves fewer of the old without their room.
    fn mends_revision(&self, trial: &Trial) -> bool {
        let (Some(rollback), Some(pod)) = (trial.candidate.only::<Rollback>(), self.waiting.first()) else {
            return false;
        };
        !trial.does_harm()
            && trial.waiting.len() < self.waiting.len()
            && trial.waiting.iter().all(|own| !rollback.rollout.to.has_made(own))
            && rollback.rollout.has_outgrown(self.cluster, self.base.profiles(), pod)
    }

    pub fn accepts(&self, trial: &Trial) -> bool {
        trial.works() || self.mends_revision(trial)
    }

    /// The trial's candidate again with an old pod going first, if a quota has left its rollout no room to surge.
    pub fn without_surge(&self, trial: &Trial) -> Option<Candidate> {
        let is_cramped =
            |(id, _, why): &(WorkloadId, usize, Refusal)| id == self.workload && matches!(why, Refusal::Quota { .. });
        let deployment =
            self.cluster.workload(self.workload).filter(|_| self.workload.kind == WorkloadKind::Deployment)?;
        let is_new = !trial.remedies.iter().any(|own| own.is_a::<ChangeStrategy>());
        (is_new && deployment.rollout_bounds().1 == 0 && trial.outcome.refused.iter().any(is_cramped)).then(|| {
            let settings = vec![RolloutSetting::MaxUnavailable("1".into())];
            let strategy = ChangeStrategy { target: self.workload.clone(), settings };
            trial.candidate.clone().and(&Candidate::new(Impact::Routine, strategy))
        })
    }

    /// A Parallel StatefulSet replaces its highest pod first, without a look at those below that wait.
    pub fn rolls_ready_pods_first(&self) -> bool {
        let rolls = self
            .cluster
            .workload(self.workload)
            .filter(|_| self.workload.kind == WorkloadKind::StatefulSet)
            .is_some_and(|set| {
                let strategy = &set.spec.strategy;
                set.spec.pod_management_policy == "Parallel"
                    && strategy.kind != "OnDelete"
                    && strategy.rolling_update.partition == 0
            });
        let lowest = self.waiting.iter().filter_map(|pod| pod.ordinal()).min();
        rolls && self.cluster.pods_of(self.workload).any(|pod| pod.ready && pod.ordinal() > lowest)
    }

    /// Without what was wrong before and stays so, which is no mark against the fix.
    fn outcome(&self, end: &Simulation, journals: &[Journal]) -> Summary {
        let (before, after) = (self.base.cluster(), end.cluster());
        let mut outcome = Summary::of_pods(&self.base, end, &journals.iter().collect_vec());
        let matters = |id: &WorkloadId| id == self.workload || waiting_pods(before, id).is_empty();
        outcome.stalled.retain(|(id, ..)| matters(id));
        outcome.refused.retain(|(id, ..)| matters(id) && !self.base.refusals().any(|(known, ..)| known == *id));
        outcome.held.retain(|held| after.pods_of(&held.workload).count() < before.pods_of(&held.workload).count());
        outcome.newly_stuck.retain(|pod| {
            matters(&after.workload_of(pod)) || outcome.freed.iter().all(|pair| pair.after.owner != pod.owner)
        });
        outcome
    }

    /// Whether the added nodes would turn each waiting pod away even if no other had come first.
    fn adds_wrong_nodes(&self, trial: &Trial) -> bool {
        let cluster = trial.end.cluster();
        let Some(added) = cluster.nodes().iter().find(|node| self.base.cluster().node(node.name()).is_none()) else {
            return false;
        };
        let rivals = added.pod_infos().iter().filter(|other| !other.pod.is_tied_to_node()).collect_vec();
        let would_fit =
            |pod: &Arc<Pod>| SchedulingCycle::new(cluster, trial.end.profiles(), pod).admits(added, &rivals);
        trial.candidate.only::<AddNodes>().is_some() && !trial.waiting.iter().any(would_fit)
    }

    /// With the fewest new nodes that will do, if it adds any.
    pub fn sized_trial(&self, candidate: &Candidate) -> Result<Trial, StepError> {
        let mut trial = self.trial(candidate.clone(), Ties::FirstByName)?;
        let is_sized = |remedy: &AnyRemedy| {
            remedy.for_nodes(1).is_some() && (candidate.remedies.len() == 1 || !remedy.is_a::<AddNodes>())
        };
        let is_futile = || trial.waiting.len() >= self.waiting.len() && self.adds_wrong_nodes(&trial);
        if candidate.is_tempting || !candidate.remedies.iter().any(is_sized) || is_futile() {
            return Ok(trial);
        }
        let with = |count| {
            let remedies =
                candidate.remedies.iter().map(|own| own.for_nodes(count).unwrap_or_else(|| own.clone())).collect();
            self.trial(Candidate { remedies, ..candidate.clone() }, Ties::FirstByName)
        };
        // A few new nodes show how many pods a node takes.
        let (mut too_few, mut count) = (0, 1);
        for _ in 0..4 {
            let Summary { freed, restarted, moved, .. } = &trial.outcome;
            if trial.waiting.is_empty() || freed.len() + restarted + moved.len() == 0 || count == MAX_NEW_NODES {
                break;
            }
            let placed = self.waiting.len().saturating_sub(trial.waiting.len()).max(1);
            (too_few, count) = (count, (count + (count * trial.waiting.len()).div_ceil(placed)).min(MAX_NEW_NODES));
            trial = with(count)?;
        }
        // The estimate is often exact, so one fewer is tried first.
        let mut probe = count - 1;
        while trial.works() && probe > too_few {
            let smaller = with(probe)?;
            if smaller.works() {
                (count, trial) = (probe, smaller);
            } else {
                too_few = probe;
            }
            probe = usize::midpoint(too_few, count);
        }
        Ok(trial)
    }
}

fn carry_out(remedy: &AnyRemedy, simulation: &mut Simulation, journals: &mut Vec<Journal>) -> Result<(), StepError> {
    if remedy.is_gradual() {
        for step in remedy.steps() {
            journals.push(step.take(simulation)?);
        }
    } else {
        journals.push(Step::take_together(&remedy.steps(), simulation)?);
    }
    Ok(())
}
