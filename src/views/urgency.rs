//! How much a wait matters.

use crate::model::WorkloadId;

/// What a stuck pod means for its workload, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// A service with no ready pod.
    Down,
    /// A service with fewer ready pods than it should have.
    Degraded,
    /// The old pods still serve.
    StalledRollout,
    BarePod,
    Batch,
}

impl Severity {
    pub fn of(id: &WorkloadId, ready: usize, wanted: usize) -> Self {
        match ready {
            _ if id.kind.is_batch() => Self::Batch,
            _ if id.is_pod() => Self::BarePod,
            0 => Self::Down,
            _ if ready < wanted => Self::Degraded,
            _ => Self::StalledRollout,
        }
    }
}

/// Whether anyone has to act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    Stuck,
    OnItsWay,
    WaitsItsTurn,
}
