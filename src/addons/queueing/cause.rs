//! What a queue or a gang scheduler holds against a group.

use std::sync::Arc;

use crate::model::{Key, Labels, Pod, Resource, Taint, Text, Time, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Short(Shortfall),
    Taint {
        flavor: Text,
        taint: Taint,
    },
    /// With the labels of the flavor's nodes.
    Affinity {
        flavor: Text,
        labels: Labels,
    },
    Uncovered(Resource),
    Topology {
        flavor: Text,
    },
    /// The first in a strict line, as a job and by the name of its group.
    Behind(WorkloadId, Key),
    /// Quota that is free is kept for the first in this other queue.
    SetAside(Option<WorkloadId>),
    Check {
        name: Text,
        message: Text,
    },
    /// Without particulars where the scheduler has them pod by pod.
    Nodes(Option<NoRoom>),
    Namespace,
    LocalQueueMissing(Text),
    LocalQueueStopped(Text),
    ClusterQueueMissing,
    ClusterQueueInactive(Inactivity),
    Deactivated,
    /// After an eviction, until then.
    Backoff(Time),
    QueueMissing,
    QueueClosed,
    /// Its queue has its share of every resource.
    Overused,
    /// So many pods of its minimum don't exist.
    Members(usize),
    GroupMissing,
    /// By the word of a scheduler whose queues are not modelled.
    ForeignQuota,
    ControllerDown(WorkloadId),
}

/// Amounts are in millicores or whole units. A share of a cluster can be a fraction.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    pub bound: Bound,
    pub flavor: Option<Text>,
    pub resource: Resource,
    /// What the group asks for.
    pub wanted: i64,
    pub short: f64,
    /// The most that the bound ever allows.
    pub limit: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// The quota that is unused now.
    Quota,
    /// The quota with all that can ever be borrowed.
    Maximum,
    /// What may be promised beyond the nodes' room.
    Overcommit,
    Capability,
    /// Its queue's share, and whether its capability is what limits that.
    Share {
        is_capped: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inactivity {
    Stopped,
    FlavorMissing(Text),
    /// The queue's own condition.
    Said(Text),
}

/// Why no node takes the next pod of a gang, with its siblings placed before it.
#[derive(Clone, Debug, PartialEq)]
pub struct NoRoom {
    pub pod: Arc<Pod>,
    /// What the nodes that lack nothing else lack, with the pod's request, the most often lacking first.
    pub lacking: Vec<(Resource, i64)>,
    /// One of those nodes, the largest.
    pub example: Option<Text>,
}

impl Cause {
    /// Its stable name in JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Short(shortfall) => match shortfall.bound {
                Bound::Quota => "quota",
                Bound::Maximum => "maximum",
                Bound::Overcommit => "overcommit",
                Bound::Capability => "capability",
                Bound::Share { .. } => "share",
            },
            Self::Taint { .. } => "taint",
            Self::Affinity { .. } => "affinity",
            Self::Uncovered(_) => "uncovered",
            Self::Topology { .. } => "topology",
            Self::Behind(..) => "behind",
            Self::SetAside(_) => "set-aside",
            Self::Check { .. } => "check",
            Self::Nodes(_) => "nodes",
            Self::Namespace => "namespace",
            Self::LocalQueueMissing(_) => "local-queue-missing",
            Self::LocalQueueStopped(_) => "local-queue-stopped",
            Self::ClusterQueueMissing => "cluster-queue-missing",
            Self::ClusterQueueInactive(_) => "cluster-queue-inactive",
            Self::Deactivated => "deactivated",
            Self::Backoff(_) => "backoff",
            Self::QueueMissing => "queue-missing",
            Self::QueueClosed => "queue-closed",
            Self::Overused => "share",
            Self::Members(_) => "members",
            Self::GroupMissing => "group-missing",
            Self::ForeignQuota => "quota",
            Self::ControllerDown(_) => "controller-down",
        }
    }

    pub fn shortfall(&self) -> Option<&Shortfall> {
        if let Self::Short(shortfall) = self { Some(shortfall) } else { None }
    }

    pub fn no_room(&self) -> Option<&NoRoom> {
        if let Self::Nodes(no_room) = self { no_room.as_ref() } else { None }
    }

    pub fn flavor(&self) -> Option<&Text> {
        match self {
            Self::Short(shortfall) => shortfall.flavor.as_ref(),
            Self::Taint { flavor, .. } | Self::Affinity { flavor, .. } | Self::Topology { flavor } => Some(flavor),
            _ => None,
        }
    }

    /// The one that is lacking, or the one that most nodes lack.
    pub fn resource(&self) -> Option<&Resource> {
        match self {
            Self::Short(Shortfall { resource, .. }) | Self::Uncovered(resource) => Some(resource),
            _ => Some(&self.no_room()?.lacking.first()?.0),
        }
    }
}
