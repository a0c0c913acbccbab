//! What a fix puts at stake.

/// The least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// It mends a slip, and gives the workload what was meant.
    Correction,
    /// An autoscaler adds nodes, as it is there to do.
    Growth,
    /// Nothing stops, and no rule is given up.
    Routine,
    /// Another pod restarts, or a replica is missing for a moment.
    Brief,
    /// Something outside the cluster's API must be mended or paid for.
    Provision,
    /// The workload gets by with a little less.
    Tighter,
    /// It sets aside something that was asked for on purpose.
    Concession,
    /// Other workloads are affected, or this one is down for a while.
    Disruptive,
    /// It loses data, takes away a device or exposes the control plane.
    LastResort,
}
