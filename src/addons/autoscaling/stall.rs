//! Why a node that is counted on will never do.

use chrono::TimeDelta;

use crate::model::{Resource, Taint, Text, Time, WorkloadId};

/// Longer than a node that has joined takes to get ready, even with a GPU driver to install.
pub const STARTUP_TIMEOUT: TimeDelta = TimeDelta::minutes(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Stall {
    ControllerDown(WorkloadId),
    /// Its status was last written then.
    ControllerSilent(Time),
    /// So many nodes are unready that it does nothing.
    ClusterUnhealthy,
    /// While this NodeClaim isn't launched, no pool gets a node.
    LaunchFailed {
        claim: Text,
        said: Text,
    },
    NoCapacity {
        pool: Text,
        said: Text,
    },
    NotRegistered {
        /// A NodeClaim's name, if it has one.
        claim: Option<Text>,
        pool: Text,
        since: Option<Time>,
    },
    /// The pool's last nodes never came up.
    PoolFailing {
        pool: Text,
        said: Text,
    },
    NotReady {
        node: Text,
        since: Option<Time>,
    },
    StartupTaint {
        node: Text,
        taint: Taint,
        since: Option<Time>,
    },
    /// The pool's nodes get a taint that it doesn't declare, so each is given up for another.
    UndeclaredTaint {
        pool: Text,
        node: Text,
        taint: Taint,
    },
    ResourceMissing {
        node: Text,
        resource: Resource,
        since: Option<Time>,
    },
    /// It takes a node to have room that the scheduler refuses.
    NodeRefused(Text),
    /// The scheduler will refuse the new node too, for this label.
    WrongNode(Text),
    /// It should have asked for a node long ago, or the node should be here.
    Overdue(Time),
}
