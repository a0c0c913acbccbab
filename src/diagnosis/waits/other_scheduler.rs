//! The pod is for a scheduler that unpend doesn't model.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::addons;
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Candidate, Case, Impact};
use crate::fixes::{NextStep, Standing};
use crate::model::{DEFAULT_SCHEDULER, Text};
use crate::simulation::Edit;
use crate::words::{Wording, quote};

entries! {
    OTHER = "other-scheduler",
        "It is for a scheduler that unpend doesn't model",
        "Act on what {name|that scheduler} says in the pod's events, or else read its logs";
    MISSING = "scheduler-missing",
        "It names a scheduler of which there is no sign",
        "Install or start {name|that scheduler}, or take schedulerName out of the template";
}

#[derive(Clone, Debug, PartialEq)]
pub struct OtherScheduler {
    name: Text,
    /// It has said something about this pod, or has placed another.
    alive: bool,
    has_spoken: bool,
}

impl Rule for OtherScheduler {
    fn entry(&self) -> &'static Entry {
        if self.alive { &OTHER } else { &MISSING }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let step = self.entry().step(inquiry.describe(), &[("name", &format!("scheduler {}", self.name))]);
        let step = step.checking([inquiry.describe()].into_iter().chain(inquiry.lead_logs()));
        vec![if self.alive { step.standing(Standing::First) } else { step }]
    }

    fn lead(&self) -> Option<Lead> {
        (!self.has_spoken).then(|| Lead::Agent(Agent::scheduler(&self.name), None))
    }

    fn has_way_round_lead(&self) -> bool {
        true
    }

    fn misses_absent_lead(&self) -> bool {
        false
    }

    fn shared_cause(&self) -> Option<String> {
        (!self.alive).then(|| format!("no scheduler called {} seems to run", self.name))
    }
}

impl WaitRule for OtherScheduler {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        let Unplaced { facts, trusted, is_served, .. } = unplaced;
        let alive = facts.said.is_some() || trusted.is_none_or(|fit_result| !fit_result.scheduler_unheard_of);
        (!is_served).then(|| Self {
            name: facts.pod.spec.scheduler_name.clone(),
            alive,
            has_spoken: facts.said.is_some(),
        })
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        !self.alive || facts.said.is_some() || facts.is_overdue()
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let name = &self.name;
        let wording = match facts.said {
            Some(said) => Wording::new(
                format!("{name}: {}", addons::scheduler_gist(said).map_or_else(|| quote::decoded(said), str::to_owned)),
                quote::after(&format!("Scheduler {name} is in charge of it, and says"), said),
            ),
            None if self.alive => Wording::new(
                format!("waiting for scheduler {name}"),
                format!("Scheduler {name} is in charge of it, and has said nothing about it yet."),
            ),
            None => Wording::new(
                format!("no scheduler called {name} seems to run"),
                format!(
                    "Its schedulerName is {name}, and no such scheduler seems to be running: nothing has tried this pod, \
                 and no placed pod names it."
                ),
            ),
        };
        wording.then_some(facts.outlook("By the default scheduler's rules, it"))
    }

    fn propose(case: &Case<'_>) -> Option<Vec<Candidate>> {
        if case.is_served {
            return None;
        }
        // A scheduler that has said something about the pod exists, and knows its own reasons.
        if case.pod.status().scheduled.is_some() {
            return Some(Vec::new());
        }
        Some(vec![case.edit(Impact::Concession, Edit::Scheduler(DEFAULT_SCHEDULER.into()))])
    }
}
