//! The add-ons that hold a pod or a job back, and what they say about it.

use super::addon::Queueing;
use super::queueing::Doubt;
use super::table::ADDONS;
use crate::cluster::Cluster;
use crate::model::{Event, Key, Labels, Pod, Text};
use crate::words::quote;

/// An add-on's own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub by: &'static str,
    pub message: Text,
    /// Whether it means that the job merely waits its turn.
    pub tells_of_a_turn: bool,
}

impl Statement {
    fn new(by: &'static str, queue: &Queueing, message: Text) -> Self {
        Self { by, tells_of_a_turn: (queue.tells_of_a_turn)(&message), message }
    }

    pub fn sentence(&self) -> String {
        quote::after(&format!("{} says", self.by), &self.message)
    }
}

/// The queue that a pod or a job names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueName {
    /// The add-on that admits from it.
    pub owner: &'static str,
    pub name: Text,
}

fn queues() -> impl Iterator<Item = (&'static str, &'static Queueing)> {
    ADDONS.iter().filter_map(|addon| Some((addon.name, addon.queue.as_ref()?)))
}

pub fn queue_of(labels: &Labels) -> Option<QueueName> {
    queues().find_map(|(owner, queue)| Some(QueueName { owner, name: labels.get(queue.label)?.clone() }))
}

/// Whether the records of the add-on with that name may exist, and can't be seen.
pub fn is_queue_unseen(cluster: &Cluster, owner: &str) -> bool {
    queues().any(|(name, queue)| name == owner && Doubt::gap(cluster, queue.kind).is_some())
}

pub fn about_gated_pod(cluster: &Cluster, pod: &Pod) -> Option<Statement> {
    queues().find_map(|(by, queue)| Some(Statement::new(by, queue, (queue.about_pod)(cluster, pod)?)))
}

pub fn about_suspended_job(cluster: &Cluster, job: &Key) -> Option<Statement> {
    queues().find_map(|(by, queue)| Some(Statement::new(by, queue, (queue.about_job)(cluster, job)?)))
}

/// The name of the add-on that sets and removes this scheduling gate.
pub fn gate_owner(gate: &str) -> Option<&'static str> {
    let (domain, _) = gate.split_once('/')?;
    ADDONS.iter().find(|addon| addon.gate_domain == Some(domain)).map(|addon| addon.name)
}

/// What another scheduler's message comes down to. A scheduler can go by any name, so the message alone decides.
pub fn scheduler_gist(message: &str) -> Option<&'static str> {
    ADDONS.iter().find_map(|addon| quote::meaning(message, addon.scheduler_gists))
}

/// Whether anything in unpend reads the event. Others are dropped on arrival.
pub fn is_useful(event: &Event) -> bool {
    event.tells_of_a_wait() || event.tells_of_a_change() || ADDONS.iter().any(|addon| (addon.keeps_event)(event))
}
