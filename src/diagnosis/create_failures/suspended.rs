//! A Job is suspended until it is admitted from its queue, and no record of that is in sight.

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
    /// Whether the queue may have a record of it that can't be seen.
    is_unseen: bool,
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
        let queue = addons::queue_of(&job.metadata.labels)?;
        let said = addons::about_suspended_job(cluster, &pods.controller.key);
        Some(Self { is_unseen: addons::is_queue_unseen(cluster, queue.owner), queue, said })
    }

    fn is_stuck(&self) -> bool {
        self.said.as_ref().map_or(!self.is_unseen, |said| !said.tells_of_a_turn)
    }

    fn words(&self, subject: &Subject) -> Wording {
        let QueueName { owner, name } = &self.queue;
        let story =
            format!("{} is suspended, and has no pods, until {owner} admits it from queue {name}.", subject.controller);
        let record = if self.is_unseen {
            format!("{owner}'s own objects are not in sight, so whether its turn will come is unknown.")
        } else {
            format!("{owner} has no record of it, and may be down or not installed.")
        };
        Wording::new(format!("in {owner}'s queue {name}"), story)
            .then_some(self.said.as_ref().map(Statement::sentence))
            .then(record)
    }
}
