//! `unpend spread`.

use anyhow::Result;

use super::finding::Finding;
use super::input::{Input, Loaded};
use super::output::Output;
use crate::report::spread;
use crate::runtime::live::Needs;
use crate::views::capacity::Grouping;
use crate::views::spread::Spread;

#[derive(clap::Args)]
pub struct Args {
    /// The domains: zone, hostname, pool, instance-type or any label key
    #[arg(long, value_name = "KEY", default_value = "zone")]
    by: String,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let Loaded { snapshot, profiles } = input.load(Needs::Verdicts)?;
    let spread = Spread::of(&snapshot.cluster, &profiles, input.namespace().as_ref(), &Grouping::named(&args.by));
    super::nodes::check_label(&spread.capacity)?;
    args.output.emit(|| spread::json(&snapshot, &spread), || spread::document(&snapshot, &spread))?;
    Ok(Finding::Clear)
}
