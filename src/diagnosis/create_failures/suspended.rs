//! A Job is suspended until it is admitted from its queue.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::addons::{self, QueueName, Statement};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::words::Wording;

entries! {
    QUEUED = "job-queued",
        "A Job is suspended until its queue admits it",
        "Wait for its turn in {queue|the queue}, or see there what holds the quota that it needs";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suspended {
    queue: QueueName,
    said: Option<Statement>,
}

impl Rule for Suspended {
    fn entry(&self) -> &'static Entry {
        &QUEUED
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        vec![
            QUEUED.step(inquiry.describe(), &[("queue", &format!("{}'s queue {}", self.queue.owner, self.queue.name))]),
        ]
    }
}

impl CreateFailureRule for Suspended {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let Shortage { cluster, pods } = *shortage;
        let job = cluster.workload(&pods.controller).filter(|job| job.spec.suspend)?;
        Some(Self {
            queue: addons::queue_of(&job.metadata.labels)?,
            said: addons::about_suspended_job(cluster, &pods.controller.key),
        })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let QueueName { owner, name } = &self.queue;
        let story =
            format!("{} is suspended, and has no pods, until {owner} admits it from queue {name}.", subject.controller);
        Wording::new(format!("in {owner}'s queue {name}"), story).then_some(self.said.as_ref().map(Statement::sentence))
    }
}
