//! A queue's quota, and who holds it.

use std::cmp::Reverse;
use std::sync::Arc;

use super::cause::Cause;
use super::system::System;
use crate::model::{OrderedBy, Reference, Resource, Text, Time, WorkloadId};

/// Nobody reads more, and each waiting job lists them.
const MAX_HOLDERS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct QueueLoad {
    pub system: System,
    pub object: Reference,
    pub cohort: Option<Text>,
    /// Why it admits nothing.
    pub fault: Option<Cause>,
    pub quotas: Vec<QuotaUse>,
    pub holders: Vec<Arc<Holder>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaUse {
    pub flavor: Option<Text>,
    pub resource: Resource,
    pub used: i64,
    /// Its own quota, or its share of the cluster.
    pub nominal: f64,
    /// With all that it can ever borrow.
    pub most: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub job: WorkloadId,
    /// Its group, unless it runs outside the queues.
    pub object: Option<Reference>,
    pub queue: Option<Text>,
    pub held: Vec<Held>,
    pub since: Option<Time>,
    pub priority: i32,
    /// Whether it is among the latest that have taken its queue beyond the nominal quota.
    pub borrows: bool,
    pub idleness: Option<Idleness>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    pub flavor: Option<Text>,
    pub resource: Resource,
    pub amount: i64,
}

/// Why what it holds isn't all in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idleness {
    PendingPods(usize),
    /// It waits for an admission check.
    Check,
    /// Room is promised to it, and it has not started.
    Promised,
}

/// Those that hold what a group lacks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holders {
    /// The most telling first.
    pub first: Vec<Arc<Holder>>,
    pub count: usize,
}

impl Holder {
    /// In any flavor, unless one is named.
    pub fn amount(&self, flavor: Option<&Text>, resource: &Resource) -> i64 {
        let is_meant =
            |held: &&Held| held.resource == *resource && (flavor.is_none() || held.flavor.as_ref() == flavor);
        self.held.iter().filter(is_meant).fold(0, |sum, held| sum.saturating_add(held.amount))
    }
}

impl Holders {
    /// Those that hold any of what is `lacking`: the idle ones first, then the borrowers, then the largest.
    pub fn among<'a>(all: impl Iterator<Item = &'a Arc<Holder>>, lacking: &[(Option<Text>, Resource)]) -> Self {
        let rank = |holder: &Holder| {
            let amounts = lacking.iter().map(|(flavor, resource)| holder.amount(flavor.as_ref(), resource));
            amounts.enumerate().find(|(_, amount)| *amount > 0).map(|(index, amount)| (index, Reverse(amount)))
        };
        let all = all.filter(|holder| rank(holder).is_some());
        let all = all.ordered_by(|holder| (holder.idleness.is_none(), !holder.borrows, rank(holder), holder.since));
        Self { count: all.len(), first: all.take(MAX_HOLDERS).cloned().collect() }
    }
}

impl QuotaUse {
    pub fn borrowed(&self) -> f64 {
        (self.used as f64 - self.nominal).max(0.0)
    }
}
