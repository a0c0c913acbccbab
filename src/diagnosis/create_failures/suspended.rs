//! A Job is suspended until it is admitted from a queue that is out of sight.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::addons::{self, QueueName, Statement};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::queueing::QUEUED;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::words::Wording;

pub const ENTRIES: &[Entry] = &[];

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

    fn is_stuck(&self) -> bool {
        !self.said.as_ref().is_some_and(|said| said.tells_of_a_turn)
    }

    fn words(&self, subject: &Subject) -> Wording {
        let QueueName { owner, name } = &self.queue;
        let story =
            format!("{} is suspended, and has no pods, until {owner} admits it from queue {name}.", subject.controller);
        Wording::new(format!("in {owner}'s queue {name}"), story)
            .then_some(self.said.as_ref().map(Statement::sentence))
            .then(format!(
                "{owner}'s own record of it is not in sight, so its quota and its place in line are unknown."
            ))
    }
}
