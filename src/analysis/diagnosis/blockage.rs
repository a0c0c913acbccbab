//! The root cause of an unschedulable pod: what narrows it down to a few nodes, and what stops it there.

use std::sync::Arc;

use super::{LabelHints, Rollout, Room, Shortfall, Slip, Stage, Unbound};
use crate::analysis::NodeSet;
use crate::engine::{Origin, Reason, SpreadCounts};
use crate::model::{NodeTerm, Pod, PodTerm, Quantity, Requirement, Resource, Taint, Text, Toleration, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Blockage {
    /// The stages that ruled out some nodes before the obstacle ruled out the rest.
    pub cuts: Vec<Cut>,
    pub obstacle: Obstacle,
    pub notes: Vec<Note>,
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
    /// Each holds on some nodes, but on none together.
    Contradiction(Vec<(Clause, NodeSet)>),
    /// No node is where the volume is.
    VolumeStranded(Reason),
    /// `labelled` look as if they should offer it, and `plugin` is a failing DaemonSet on them, with its state.
    NotAdvertised {
        resource: Resource,
        labelled: NodeSet,
        plugin: Option<(WorkloadId, Text)>,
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
    },
    /// Anti-affinity, the pod's own or that of the pods in its way.
    Repelled {
        groups: Vec<Group>,
        by: WorkloadId,
        own_workload: bool,
        domains: usize,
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

/// Something that a reader would otherwise miss.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    NearToleration {
        toleration: Toleration,
        taint: Taint,
    },
    /// An init container, not the app, sets the pod's request.
    InitPeak {
        resource: Resource,
        container: Text,
        own: Quantity,
        from_limit: bool,
        sidecars: Vec<(Text, Quantity)>,
    },
    Overhead {
        resource: Resource,
        amount: Quantity,
    },
    /// Once these are gone, the pod fits that node.
    Terminating {
        pods: Vec<Arc<Pod>>,
        node: Text,
    },
    /// The pod is a rollout's surge, and pods of the old revision are in its way.
    Rollout(Rollout),
}

impl Blockage {
    /// Whether a list of nodes adds anything: it doesn't where the same fault of the pod's rules them all out.
    pub fn is_about_nodes(&self) -> bool {
        !matches!(self.obstacle, Obstacle::NoNodes | Obstacle::Everywhere(_) | Obstacle::Unbound { .. })
    }
}
