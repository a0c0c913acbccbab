//! Why one pool gives a pod no node.

use super::pool::{Headroom, PoolEdit};
use crate::addons::agents::is_accelerator;
use crate::engine::Reason;
use crate::model::{Port, Resource, Taint, Text, ValueSet};

#[derive(Clone, Debug, PartialEq)]
pub struct PoolVerdict {
    pub name: Text,
    /// Stable. The first of the autoscaler's own checks that fails, which need not be the one that matters.
    pub reason: &'static str,
    /// All that stands in the way. Never empty.
    pub obstacles: Vec<Obstacle>,
    /// The changes to the pool that would clear them, but for taints and limits. `None` if none would.
    pub edits: Option<Vec<PoolEdit>>,
    /// The pool's limits, if a node that holds the pod is known.
    pub headroom: Option<Headroom>,
    /// Why it can't be changed at all, as a clause.
    pub fixed: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// As a clause.
    NotReady(String),
    /// The pod selects pools by name, and not this one.
    NotChosen,
    /// With the cloud's error.
    Backoff(Text),
    /// The verdict's headroom has the particulars.
    Limit,
    /// The autoscaler's flag, as it was given.
    ClusterLimit(String),
    /// With the node that it is copied from, if it seems to have been put there by hand.
    Taint(Taint, Option<Text>),
    HostPort {
        port: Port,
        daemon: Text,
    },
    Label {
        key: Text,
        wanted: ValueSet,
        /// `None` if the pool doesn't set it.
        offered: Option<ValueSet>,
        /// The PVC that asks for it, if the pod doesn't.
        claim: Option<Text>,
    },
    Topology {
        rule: Affinity,
        key: Text,
        /// How many pods that the rule counts each domain has.
        counts: Vec<(Text, i64)>,
        offered: Option<ValueSet>,
    },
    /// With these labels beside the pool's own, if any.
    NoInstanceType(Vec<(Text, ValueSet)>),
    TooLarge {
        resource: Resource,
        request: i64,
        daemons: i64,
        allocatable: i64,
        /// Empty for an estimate.
        instance_type: Text,
    },
    /// Some type has enough of each resource, and none of all.
    WrongShape,
    MinValues {
        key: Text,
        wanted: usize,
        found: usize,
    },
    /// One of the scheduler's own, on the pool's next node.
    Filter(Reason),
    /// The autoscaler doesn't simulate device claims.
    DeviceClaims,
    /// It has no node to go by.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Affinity {
    Spread,
    Near,
    Apart,
}

impl Obstacle {
    /// Whether it holds for any pod, so that the pool would otherwise do.
    pub fn is_of_pool(&self) -> bool {
        matches!(self, Self::NotReady(_) | Self::Backoff(_) | Self::Limit | Self::ClusterLimit(_))
    }

    /// How strongly it suggests that the pool was never meant for the pod.
    fn distance(&self) -> usize {
        match self {
            _ if self.is_of_pool() => 1,
            Self::NotChosen => 16,
            Self::Taint(taint, _) if is_accelerator(&taint.key) || taint.key == "CriticalAddonsOnly" => 8,
            Self::Label { .. }
            | Self::Filter(Reason::Label { .. } | Reason::VolumeElsewhere { .. })
            | Self::TooLarge { allocatable: 0, .. } => 5,
            Self::Taint(..) => 4,
            Self::Unseen => 3,
            _ => 2,
        }
    }
}

impl PoolVerdict {
    pub fn new(name: &Text, reason: &'static str, obstacles: Vec<Obstacle>) -> Self {
        Self { name: name.clone(), reason, obstacles, edits: None, headroom: None, fixed: None }
    }

    pub fn distance(&self) -> usize {
        self.obstacles.iter().map(Obstacle::distance).sum()
    }

    /// Whether nothing about the pod keeps it from the pool.
    pub fn would_do(&self) -> bool {
        self.obstacles.iter().all(Obstacle::is_of_pool)
    }
}
