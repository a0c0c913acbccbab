//! Changes to a queue, and to a job in one.

use serde_json::Value;

use crate::model::custom::cluster_queues::{Preemptible, QueueingStrategy};
use crate::model::{Object, Quantity, Reference, Resource, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueEdit {
    /// Without an amount, the limit is lifted.
    Quota {
        field: QuotaField,
        flavor: Option<Text>,
        resource: Resource,
        amount: Option<Quantity>,
    },
    Weight(i64),
    Strategy(QueueingStrategy),
    /// Whom its jobs may evict, within the queue.
    Preempt(Preemptible),
    /// The same among those that borrow from it.
    Reclaim(Preemptible),
    Open,
    Hold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuotaField {
    Nominal,
    BorrowingLimit,
    LendingLimit,
    Capability,
    Guarantee,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupEdit {
    Queue(Text),
    Priority(i32),
    /// How many pods must start together.
    Size(usize),
    Activate,
    Deactivate,
}

/// An edit, for the simulation and for the real cluster.
pub struct Amendment {
    pub objects: Vec<Object>,
    /// Or a clause on why no patch can do it.
    pub rewrite: Result<Rewrite, String>,
}

/// The parts of an object that differ.
pub struct Rewrite {
    pub object: Reference,
    pub before: Value,
    pub after: Value,
}

impl QuotaField {
    /// As a step has it.
    pub const WORDS: [(&str, Self); 5] = [
        ("quota", Self::Nominal),
        ("borrowing-limit", Self::BorrowingLimit),
        ("lending-limit", Self::LendingLimit),
        ("capability", Self::Capability),
        ("guarantee", Self::Guarantee),
    ];

    pub fn word(self) -> &'static str {
        Self::WORDS.iter().find(|(_, field)| *field == self).map_or("", |(word, _)| word)
    }
}

impl Rewrite {
    /// Of one field of the spec.
    pub fn of_spec(object: Reference, field: &str, values: [Value; 2]) -> Self {
        let [before, after] = values.map(|value| serde_json::json!({ "spec": { field: value } }));
        Self { object, before, after }
    }
}
