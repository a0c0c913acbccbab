//! The commands and their help.

use clap::{Parser, Subcommand};

use super::explain;
use super::input::Input;

/// Says why Kubernetes pods are stuck Pending. It only ever reads the cluster.
///
/// Without a command it opens the dashboard, or prints `explain` if there is no terminal.
#[derive(Parser)]
#[command(name = "unpend", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 if nothing is stuck, 1 if something is, 2 on an error.")]
pub struct Args {
    #[command(flatten)]
    pub input: Input,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say why each waiting pod waits, and what would fix it
    Explain(explain::Args),
}
