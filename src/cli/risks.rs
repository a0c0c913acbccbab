//! `unpend risks`.

use anyhow::{Result, bail};

use super::finding::Finding;
use super::input::{Input, Loaded, Progress};
use super::output::Output;
use crate::engine::can_judge;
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
    let Loaded { snapshot, profiles } = input.load(Needs::Simulations)?;
    if !can_judge(&snapshot.cluster) {
        bail!(
            "finding risks needs the nodes, and they can't be seen; get the right to list nodes, or add them to the files"
        );
    }
    let progress = Progress::new("simulating");
    let mut found = risks::find(&snapshot.cluster, &profiles, &CancelToken::default())?;
    drop(progress);
    if let Some(namespace) = input.namespace() {
        found.risks.retain(|risk| risk.threat.touches(&namespace));
    }
    args.output.emit(|| json(&snapshot, &found), || document(&snapshot, &found))?;
    Ok(Finding::Clear)
}
