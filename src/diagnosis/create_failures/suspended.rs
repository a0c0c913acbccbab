//! A Job is suspended until it is admitted from its queue.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::addons::{self, QueueName, Statement};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Suspended {
    queue: QueueName,
    said: Option<Statement>,
}

impl CreateFailureRule for Suspended {
    fn code(&self) -> &'static str {
        "job-queued"
    }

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
