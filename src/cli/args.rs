//! The commands and their help.

use clap::{Parser, Subcommand};

use super::input::Input;
use super::logging::Logging;
use super::{
    check, completions, dashboard, explain, nodes, plan, queues, risks, snapshot, spread, taints, timeline, wait,
    waste, whatif,
};

/// Says why Kubernetes pods are stuck Pending. It only ever reads the cluster.
///
/// Without a command it opens the dashboard, or prints `explain` if there is no terminal.
#[derive(Parser)]
#[command(name = "unpend", version, max_term_width = 100, args_override_self = true)]
#[command(after_help = "Exit status: 0 if nothing is stuck, 1 if something is, 2 on an error.")]
pub struct Args {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub dashboard: dashboard::Args,
    #[command(flatten)]
    pub logging: Logging,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say why each waiting pod waits, and what would fix it
    Explain(explain::Args),
    /// Requested against used capacity, by node or by group
    Nodes(nodes::Args),
    /// Which workloads tolerate which taints
    Taints(taints::Args),
    /// How workloads are spread over zones, nodes or any label
    Spread(spread::Args),
    /// Each batch queue's quota, who holds it, and who is next
    Queues(queues::Args),
    /// What would be stuck after a restart, a rollout, a drain or the loss of a zone
    Risks(risks::Args),
    /// What changed, and who waited
    Timeline(timeline::Args),
    /// Simulate changes, such as a drain or a scale-up, and show what would happen
    Whatif(whatif::Args),
    /// Say whether manifests would be admitted, roll out to their end and leave others running; for CI
    Check(check::Args),
    /// Plan a drain, or the evictions that restore a spread
    #[command(subcommand)]
    Plan(plan::Plan),
    /// Requested against used by workload, and the nodes that the difference costs
    Waste(waste::Args),
    /// Wait until no pod waits; else explain, and exit 1
    Wait(wait::Args),
    /// Save what unpend knows, for a post-mortem or a colleague
    Snapshot(snapshot::Args),
    /// Print a script that completes unpend's arguments in a shell
    Completions(completions::Args),
    /// Print the man page
    Man,
}
