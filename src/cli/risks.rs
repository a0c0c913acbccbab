//! `unpend risks`.

use anyhow::Result;

use super::finding::Finding;
use super::input::{Input, Loaded};
use super::output::Output;
use super::progress::Progress;
use crate::report::plans::risks::{document, json};
use crate::runtime::live::Needs;
use crate::simulation::CancelToken;
use crate::views::risks;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let Loaded { snapshot, profiles } = input.load_to_simulate(Needs::Simulations, "finding risks")?;
    let progress = Progress::new("simulating");
    let mut found = risks::find(&snapshot.cluster, &profiles, &CancelToken::default())?;
    drop(progress);
    if let Some(namespace) = input.namespace() {
        found.risks.retain(|risk| risk.threat.touches(&namespace));
    }
    args.output.emit(
        || json(&snapshot, &found),
        || args.output.abridge(&snapshot.cluster, document(&snapshot, &found, args.output.is_wide())),
    )?;
    Ok(Finding::Clear)
}
