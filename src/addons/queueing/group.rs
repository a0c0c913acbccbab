//! Pods that are admitted or placed as one, and where they stand.

use std::sync::Arc;

use itertools::Itertools;

use super::cause::{Bound, Cause, Shortfall};
use super::load::{Held, Holders};
use super::system::System;
use crate::cluster::{Cluster, Gap};
use crate::model::{Kind, Owner, Pod, Reference, Text, Time, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub system: System,
    pub object: Reference,
    /// The workload that people know it by.
    pub job: WorkloadId,
    pub queue: Option<Text>,
    pub is_admitted: bool,
    /// Since when it waits, or has been admitted.
    pub since: Option<Time>,
    pub priority: i32,
    /// How many pods it has, or will have.
    pub size: usize,
    /// How many of them must start together, if that is known.
    pub minimum: Option<usize>,
    pub placed: usize,
    pub unplaced: Vec<Arc<Pod>>,
    /// How many of those get a node on trial.
    pub would_fit: Option<usize>,
    /// The quota that it holds.
    pub held: Vec<Held>,
    /// All that its system holds against it now.
    pub causes: Vec<Cause>,
    pub outlook: Outlook,
    pub place: Option<Place>,
    pub holders: Arc<Holders>,
    pub doubts: Vec<Doubt>,
    /// Its system's own latest message.
    pub said: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outlook {
    /// It is about to start, at the cost of these.
    Next(Vec<WorkloadId>),
    /// It starts once others have ended.
    Turn,
    NodeComing,
    /// These would stop it even if all others had ended.
    Never(Vec<Cause>),
    /// It could run, but these others are in its way and will never start either.
    Blocked(Vec<WorkloadId>),
    /// It is admitted, and its pods are the scheduler's business.
    Released,
    /// There is no model to ask.
    Unknown {
        is_stuck: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// From 1.
    pub position: usize,
    pub of: usize,
    pub is_strict: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    Gap(Kind, Gap),
    /// The defaults are assumed.
    Settings,
    /// The name of a feature that is in use.
    NotModelled(Text),
    /// The queue counts more holders than are in sight.
    UnseenHolders,
    /// By the model it would have been admitted by now.
    Overdue,
}

impl Group {
    /// One that waits its turn, with nothing known against it yet.
    pub fn new(system: System, object: Reference, job: WorkloadId) -> Self {
        Self {
            system,
            object,
            job,
            queue: None,
            is_admitted: false,
            since: None,
            priority: 0,
            size: 0,
            minimum: None,
            placed: 0,
            unplaced: Vec::new(),
            would_fit: None,
            held: Vec::new(),
            causes: Vec::new(),
            outlook: Outlook::Turn,
            place: None,
            holders: Arc::default(),
            doubts: Vec::new(),
            said: None,
        }
    }

    /// Whether it needs someone's attention, as opposed to waiting its turn.
    pub fn is_stuck(&self) -> bool {
        matches!(self.outlook, Outlook::Never(_) | Outlook::Blocked(_) | Outlook::Unknown { is_stuck: true })
    }

    /// Whether more or other nodes are all that it needs.
    pub fn lacks_nodes(&self) -> bool {
        let is_cluster = |cause: &Cause| match cause {
            Cause::Short(own) => matches!(own.bound, Bound::Overcommit | Bound::Share { is_capped: false }),
            _ => cause.no_room().is_some(),
        };
        !self.deciding_causes().is_empty() && self.deciding_causes().iter().all(is_cluster)
    }

    /// Those that never pass by themselves, if there are such.
    pub fn deciding_causes(&self) -> &[Cause] {
        if let Outlook::Never(causes) = &self.outlook { causes } else { &self.causes }
    }

    /// The same with only the largest of like shortfalls, as that of a pod set includes those of the sets before it.
    pub fn distinct_causes(&self) -> impl Iterator<Item = &Cause> {
        let all = self.deciding_causes();
        let is_outdone = |own: &Shortfall| {
            let is_alike = |other: &&Shortfall| other.flavor == own.flavor && other.resource == own.resource;
            all.iter().filter_map(Cause::shortfall).filter(is_alike).any(|other| other.wanted > own.wanted)
        };
        all.iter().filter(move |cause| !cause.shortfall().is_some_and(is_outdone))
    }
}

impl Doubt {
    /// `None` where all objects of the kind are in sight.
    pub fn gap(cluster: &Cluster, kind: Kind) -> Option<Self> {
        cluster.coverage.gap(kind).filter(|gap| **gap != Gap::NotServed).map(|gap| Self::Gap(kind, gap.clone()))
    }
}

/// The group's owner, or else the workload of all its pods, or else the group itself.
pub fn job_of<'a>(
    cluster: &Cluster,
    object: &Reference,
    owner: Option<&Owner>,
    pods: impl Iterator<Item = &'a Arc<Pod>>,
) -> WorkloadId {
    let owner = owner.map(|owner| WorkloadId::of_owner(&object.namespace, owner));
    match owner {
        Some(id) if !id.kind.is_owning_pod() => cluster.parent_of(id),
        Some(id) => cluster.pod(&id.key).map_or_else(|| WorkloadId::pod(&id.key), |pod| cluster.workload_of(pod)),
        None => {
            let shared = pods.map(|pod| cluster.workload_of(pod)).all_equal_value().ok();
            shared.filter(|id| !id.is_pod()).unwrap_or_else(|| object.as_workload())
        }
    }
}
