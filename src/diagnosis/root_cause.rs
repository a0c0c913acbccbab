//! The root cause of an unschedulable pod: what narrows it down to a few nodes, and what stops it there.

use std::sync::Arc;

use super::claims::{Mismatch, Unbound};
use super::labels::LabelHints;
use super::neighbours::BlockedRollout;
use super::requests::Slip;
use super::room::{Room, Shortfall};
use super::stage::Stage;
use crate::cluster::NodeSet;
use crate::engine::{Origin, Reason, SpreadCounts};
use crate::model::{NodeTerm, Pod, PodTerm, Quantity, Requirement, Resource, Taint, Text, Toleration, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub struct RootCause {
    /// The stages that ruled out some nodes before the obstacle ruled out the rest.
    pub cuts: Vec<Cut>,
    /// The stage of the obstacle.
    pub stage: Stage,
    pub obstacle: Obstacle,
    pub notes: Vec<Remark>,
    /// Whether any pod on the nodes that reach the obstacle has a lower priority.
    pub outranks_some: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub stage: Stage,
    /// The largest first.
    pub groups: Vec<Group>,
    pub left: NodeSet,
}

/// Nodes that are ruled out for a like reason.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub reason: Reason,
    pub nodes: NodeSet,
    /// How many of them nothing else rules out.
    pub otherwise_fit: usize,
}

/// One demand that a pod makes of its node.
#[derive(Clone, Debug, PartialEq)]
pub enum Clause {
    /// Any one of these terms.
    Labels(Origin, Vec<NodeTerm>),
    /// What the reason says that other nodes lack, such as being in a volume's zone.
    Avoiding(Reason),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    NoNodes,
    /// The scheduler gives up with this error.
    Aborted(Text),
    /// The fault lies with the pod or what it refers to, not with any node.
    Everywhere(Reason),
    Unbound {
        claim: Text,
        why: Unbound,
        event: Option<Text>,
    },
    NodeGone(Text),
    NoSuchLabel {
        origin: Origin,
        rule: Requirement,
        hints: LabelHints,
    },
    /// No node has the topology key of the pod's spread or, at [`Stage::Affinity`], of its pod affinity.
    NoTopology {
        stage: Stage,
        key: Text,
        near_key: Option<Text>,
    },
    /// Each holds on some nodes, but on none together.
    Contradiction(Vec<(Clause, NodeSet)>),
    /// No node is where the volume is.
    VolumeStranded(Reason),
    /// `labelled` look as if they should offer it, and `plugin` is a failing DaemonSet on them, with its state.
    NotAdvertised {
        resource: Resource,
        labelled: NodeSet,
        plugin: Option<(WorkloadId, Text)>,
        /// What nodes offer under a like name.
        similar: Vec<Resource>,
    },
    /// Above the whole allocatable amount of every node that is left. `of_any_node`: of all others too.
    TooLarge {
        shortfall: Shortfall,
        of_any_node: bool,
        slip: Option<Slip>,
    },
    NoNeighbour {
        term: Arc<PodTerm>,
        matching: NodeSet,
        /// If no pod counts: one that has the labels, but is unplaced or in a namespace that the term leaves out.
        nearly: Option<Arc<Pod>>,
    },
    /// Anti-affinity, the pod's own or that of the pods in its way.
    Repelled {
        groups: Vec<Group>,
        by: WorkloadId,
        own_workload: bool,
        /// How many the first group's nodes lie in, and the first few pods that close them.
        domains: usize,
        pods: Vec<Text>,
    },
    /// `allowed` are the domains that may take the pod, and `closed` why their nodes can't.
    Skewed {
        counts: Arc<SpreadCounts>,
        allowed: Vec<Text>,
        closed: Vec<Group>,
    },
    NoRoom(Room),
    /// Taints, ports, volume limits, devices and the like: the reasons speak for themselves.
    Rejected(Stage, Vec<Group>),
}

/// Something that a reader would otherwise miss. One that is `decisive` is nearer the root than the obstacle is.
#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    /// The node affinity has so many alternatives besides the one in the obstacle, and none matches.
    OtherTerms(usize),
    NearToleration {
        toleration: Toleration,
        taint: Taint,
        decisive: bool,
    },
    /// The nodes that the pod is evidently meant for have this taint.
    NextTaint {
        taint: Taint,
        tolerated: bool,
    },
    NotReady {
        node: Text,
        why: Text,
    },
    /// The existing volume that comes closest to suiting the claim.
    NearVolume {
        volume: Text,
        mismatch: Mismatch,
    },
    /// An init container, not the app, sets the pod's request.
    InitPeak {
        resource: Resource,
        container: Text,
        own: Quantity,
        from_limit: bool,
        sidecars: Vec<(Text, Quantity)>,
        decisive: bool,
    },
    /// The pod's own `resources` set its request.
    PodLevel {
        resource: Resource,
        amount: Quantity,
    },
    /// The request is their sum. `default_of` is a `LimitRange` that probably filled one of them in.
    Parts {
        resource: Resource,
        containers: Vec<(Text, Quantity)>,
        overhead: Option<Quantity>,
        default_of: Option<(Text, Quantity)>,
    },
    /// No node has more than this left once its `DaemonSet` pods are on it.
    BesideDaemons {
        resource: Resource,
        left: i64,
    },
    /// Once these are gone, the pod fits that node.
    Terminating {
        pods: Vec<Arc<Pod>>,
        node: Text,
    },
    /// The pod is a rollout's surge, and pods of the old revision are in its way.
    Rollout(BlockedRollout),
}

impl RootCause {
    /// Whether a list of nodes adds anything: it doesn't where the same fault of the pod's rules them all out.
    pub fn is_about_nodes(&self) -> bool {
        !matches!(self.obstacle, Obstacle::NoNodes | Obstacle::Everywhere(_) | Obstacle::Unbound { .. })
    }
}
