//! `unpend check`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::finding::Finding;
use super::input::{Input, Loaded};
use super::output::Output;
use super::progress::Progress;
use crate::report::plans::check::Check;
use crate::runtime::live::Needs;
use crate::simulation::CancelToken;
use crate::source::files::Proposal;
use crate::views::check::Review;

#[derive(clap::Args)]
#[command(after_help = "-n is the namespace of the objects that name none. -f is the cluster, not the change.\n\
    Exit status: 1 only for what the change causes, and 2 for a malformed manifest.")]
pub struct Args {
    /// The manifests: files, folders, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    manifests: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let is_piped = args.manifests.iter().any(|path| path.as_os_str() == "-");
    ensure!(
        !(is_piped && input.reads_standard_input()),
        "standard input can hold the manifests or the cluster, not both"
    );
    // A slip in a manifest shouldn't have to wait for a large cluster to load.
    let proposal = Proposal::read(&args.manifests, input.namespace().as_ref())?;
    let Loaded { snapshot, profiles } = input.load_to_simulate(Needs::Simulations, "a check")?;
    let progress = Progress::new("simulating");
    let review =
        Review::of(&snapshot.cluster, &profiles, &proposal.manifests, snapshot.now(), &CancelToken::default())?;
    drop(progress);
    let report = Check { snapshot: &snapshot, proposal: &proposal, review: &review };
    args.output.emit_list(
        || report.json(),
        || args.output.abridge(&snapshot.cluster, report.document(args.output.is_wide())),
        || report.names(),
    )?;
    Ok(Finding::stuck_if(review.fails()))
}
