//! What becomes of one workload of the manifests.

use itertools::Itertools;

use super::ceiling::Ceiling;
use super::trial::Trial;
use crate::diagnosis::{Diagnosis, Verdict};
use crate::fixes::Advice;
use crate::model::{Container, ControllerType, Object, Pod, WorkloadId};
use crate::simulation::mutations::mutations_of;
use crate::simulation::{Note, Refusal, StepError, injection};
use crate::views::overview::Waiting;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Runs,
    /// For its turn in a queue, for a gate or for another scheduler.
    Waits,
    Stuck,
    /// With how many replicas are up to date.
    Stalls(usize),
    Refused(Refusal),
    /// The API server won't change it so.
    Immutable(StepError),
}

pub struct Checked {
    pub id: WorkloadId,
    pub object: Object,
    pub outcome: Outcome,
    /// Whether it is in that trouble already, and the manifest adds none.
    pub is_as_before: bool,
    pub placed: usize,
    pub unplaced: usize,
    /// With what the change has brought about first.
    pub waiting: Option<Waiting>,
    pub sidecars: Vec<Container>,
    pub advice: Advice,
    pub ceiling: Option<Ceiling>,
}

/// A gate or another scheduler has its own time, which a simulation doesn't know.
fn never_runs(diagnosis: &Diagnosis) -> bool {
    let is_judged = diagnosis.verdict == Verdict::Unschedulable || diagnosis.waiting_group().is_some();
    diagnosis.stuck && is_judged
}

impl Checked {
    pub fn fails(&self) -> bool {
        !self.is_as_before && !matches!(self.outcome, Outcome::Runs | Outcome::Waits)
    }

    /// Whether its kind is unknown, so that one pod of each template is all that was tried.
    pub fn is_stand_in(&self) -> bool {
        matches!(self.object, Object::Pod(_)) && !self.id.is_pod()
    }

    pub(super) fn of(
        trial: &Trial<'_>,
        id: &WorkloadId,
        object: &Object,
        waiting: &[&Waiting],
        immutable: Option<&StepError>,
    ) -> Self {
        let Trial { before, after, summary, .. } = *trial;
        let is_new = |pod: &Pod| before.pod(&pod.key).is_none_or(|old| old.spec != pod.spec);
        let is_own = |other: &WorkloadId| trial.subject_of(other).as_ref() == Some(id);
        // A CronJob's earlier runs have their own templates.
        let is_schedule = id.controller_type() == ControllerType::CronJob;
        let waiting = waiting.iter().filter(|own| !is_schedule || own.id == *id).map(|own| {
            let mut own = Waiting::clone(own);
            own.pods.retain(|diagnosis| diagnosis.pod.node.is_none());
            own.pods.sort_by_key(|diagnosis| (!never_runs(diagnosis), !is_new(&diagnosis.pod)));
            own
        });
        let waiting =
            waiting.filter(|own| !(own.pods.is_empty() && own.uncreated.is_empty())).max_by_key(Waiting::stuck_count);
        let stuck = waiting.iter().flat_map(|own| &own.pods).filter(|own| never_runs(own)).collect_vec();
        let lacks_pods = waiting.iter().flat_map(|own| &own.uncreated).any(|own| own.stuck);

        let of_object = summary.notes.iter().find_map(|note| match note {
            Note::ObjectRefused(kind, key, why) if (*kind, key) == (object.kind(), &object.key()) => Some(why),
            _ => None,
        });
        let refusal = of_object.or_else(|| summary.refused.iter().find(|(own, ..)| is_own(own)).map(|(.., why)| why));
        let is_paused = after.workload(id).is_some_and(|own| own.spec.paused);
        let stall = summary.stalled.iter().find(|(own, ..)| is_own(own) && !is_paused);
        let outcome = match (immutable, refusal, stall) {
            (Some(error), ..) => Outcome::Immutable(error.clone()),
            (_, Some(why), _) => Outcome::Refused(why.clone()),
            (.., Some((_, done, _))) => Outcome::Stalls(*done),
            _ if !stuck.is_empty() || lacks_pods => Outcome::Stuck,
            _ if waiting.is_some() => Outcome::Waits,
            _ => Outcome::Runs,
        };
        let asks_no_more = match before.workload(id).zip(after.workload(id)) {
            Some((old, new)) => {
                old.spec.template == new.spec.template && new.wanted(&id.kind) <= old.wanted(&id.kind) && !is_schedule
            }
            None => before.pods_of(id).next().is_some() && refusal.is_none(),
        };
        let was_troubled =
            || before.pods_of(id).any(|pod| !pod.ready) || before.missing_pods().iter().any(|own| own.workload == *id);
        let is_trouble = !matches!(outcome, Outcome::Runs | Outcome::Waits | Outcome::Immutable(_));
        let is_as_before = is_trouble && asks_no_more && was_troubled() && !stuck.iter().any(|own| is_new(&own.pod));

        let pods = after.pods_of(id).filter(|pod| !pod.is_terminating()).collect_vec();
        let newest = pods.iter().find(|pod| is_new(pod));
        let mutations = newest.map(|pod| mutations_of(after, pod)).unwrap_or_default();
        let placed = pods.iter().filter(|pod| pod.node.is_some()).count();
        Self {
            id: id.clone(),
            object: object.clone(),
            outcome,
            is_as_before,
            placed,
            unplaced: pods.len() - placed,
            waiting,
            sidecars: mutations.iter().filter_map(injection::container).cloned().collect(),
            advice: Advice::default(),
            ceiling: None,
        }
    }
}
