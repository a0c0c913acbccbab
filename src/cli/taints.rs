//! `unpend taints`.

use anyhow::Result;

use super::finding::Finding;
use super::input::Input;
use super::output::Output;
use super::progress::Progress;
use crate::report::taints;
use crate::runtime::live::Needs;
use crate::views::taints::TaintMatrix;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let snapshot = input.load(Needs::Verdicts)?.snapshot;
    let matrix = Progress::during("judging", || TaintMatrix::of(&snapshot.cluster, input.namespace().as_ref()));
    args.output.emit(
        || taints::json(&snapshot, &matrix),
        || args.output.abridge(&snapshot.cluster, taints::document(&snapshot, &matrix)),
    )?;
    Ok(Finding::Clear)
}
