//! A node fits, yet the scheduler has never tried the pod.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::DEFAULT_SCHEDULER;
use crate::words::{self, Wording};

entries! {
    NEVER_TRIED = "never-tried",
        "A node fits, yet the scheduler has never tried it",
        "Get kube-scheduler working: check that it runs and renews its lease, and read its logs. On a managed \
         control plane, that is for the provider";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Neglected;

impl Rule for Neglected {
    fn entry(&self) -> &'static Entry {
        &NEVER_TRIED
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let lease =
            Check::Get { namespace: "kube-system".into(), resource: "lease/kube-scheduler", options: &["-o", "yaml"] };
        vec![NEVER_TRIED.step(lease.clone(), &[]).checking([lease].into_iter().chain(inquiry.lead_logs()))]
    }

    fn lead(&self) -> Option<Lead> {
        Some(Lead::Agent(Agent::scheduler(DEFAULT_SCHEDULER), None))
    }

    fn shared_cause(&self) -> Option<String> {
        Some("the scheduler tries no pods".to_owned())
    }
}

impl WaitRule for Neglected {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        unplaced.facts.untried.then_some(Self)
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let fits = facts.fits();
        let age = words::age(facts.pod.created, facts.now);
        Wording::new(
            "fits but never tried: is the scheduler down?",
            format!("{fits}, yet the scheduler has not tried it in {age}. The scheduler may be down or backed up."),
        )
    }
}
