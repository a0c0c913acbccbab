//! What a rule about a pod without a node has to say.

use chrono::TimeDelta;

use crate::cluster::Cluster;
use crate::diagnosis::caveats::Caveat;
use crate::diagnosis::check::SelfCheck;
use crate::diagnosis::fit_result::FitResult;
use crate::diagnosis::rule::Rule;
use crate::fixes::{Candidate, Case};
use crate::model::{Pod, Text, Time};
use crate::words::{self, Wording, count};

/// A working scheduler tries a new pod within moments, and retries after ten seconds at most.
const SCHEDULER_TIMEOUT: TimeDelta = TimeDelta::seconds(30);

pub trait WaitRule: Rule {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self>
    where
        Self: Sized;

    /// Whether it needs someone's attention, as opposed to being on its way.
    fn is_stuck(&self, _facts: &Facts<'_>) -> bool {
        true
    }

    fn words(&self, facts: &Facts<'_>) -> Wording;

    /// For a pod that it keeps from the filters: all that is worth a try, which may be nothing.
    fn propose(_case: &Case<'_>) -> Option<Vec<Candidate>>
    where
        Self: Sized,
    {
        None
    }
}

/// What is known of a pod's wait.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub pod: &'a Pod,
    pub fit_result: Option<&'a FitResult>,
    pub caveats: &'a [Caveat],
    /// The scheduler's own latest message.
    pub said: Option<&'a Text>,
    pub check: &'a SelfCheck,
    /// Whether the scheduler has had ample time to try the pod, and has not.
    pub untried: bool,
    pub now: Time,
}

pub struct Unplaced<'a> {
    pub cluster: &'a Cluster,
    pub facts: Facts<'a>,
    /// The fit result, unless it says that the pod fits where not all pods can be seen.
    pub trusted: Option<&'a FitResult>,
    /// Whether the pod is for a scheduler that unpend models.
    pub is_served: bool,
}

pub fn is_overdue(pod: &Pod, now: Time) -> bool {
    pod.created.is_some_and(|created| now - created > SCHEDULER_TIMEOUT)
}

impl Facts<'_> {
    pub fn is_overdue(&self) -> bool {
        is_overdue(self.pod, self.now)
    }

    /// How many nodes it fits, as the start of a sentence.
    pub fn fits(&self) -> String {
        format!("It fits {}", count(self.fit_result.map_or(0, |fit_result| fit_result.fitting), "node"))
    }

    /// The engine's view of a pod that isn't in the default scheduler's queue.
    pub fn outlook(&self, subject: &str) -> Option<String> {
        let fit_result = self.fit_result?;
        match &fit_result.root_cause {
            Some(root_cause) => {
                Some(format!("{subject} would fit no node. {}", root_cause.words(self.pod, false, self.now).story))
            }
            None if self.caveats.iter().any(Caveat::is_about_data) => None,
            None => Some(format!("{subject} would fit {}.", count(fit_result.fitting, "node"))),
        }
    }

    /// A sentence for a pod that no node fits, if the scheduler has not even tried it.
    pub fn neglect(&self) -> Option<String> {
        let age = words::age(self.pod.created, self.now);
        self.untried.then(|| format!("The scheduler has not tried it in {age}, and may be down too."))
    }
}
