//! `unpend spread`.

use anyhow::Result;

use super::finding::Finding;
use super::input::{Input, Loaded, parse_selector};
use super::output::Output;
use super::progress::Progress;
use crate::model::LabelSelector;
use crate::report::spread;
use crate::runtime::live::Needs;
use crate::views::capacity::Grouping;
use crate::views::spread::Spread;

#[derive(clap::Args)]
pub struct Args {
    /// The domains: zone, hostname, pool, instance-type or any label key
    #[arg(long, value_name = "KEY", default_value = "zone")]
    by: String,
    /// Only the workloads whose pods have these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let Loaded { snapshot, profiles } = input.load(Needs::Verdicts)?;
    let mut spread = Progress::during("counting", || {
        Spread::of(&snapshot.cluster, &profiles, input.namespace().as_ref(), &Grouping::named(&args.by))
    });
    spread.workloads.retain(|own| args.selector.iter().all(|selector| selector.matches(&own.example.labels)));
    super::nodes::check_label(&spread.capacity)?;
    args.output.emit_list(
        || spread::json(&snapshot, &spread),
        || args.output.abridge(&snapshot.cluster, spread::document(&snapshot, &spread)),
        || spread.workloads.iter().map(|own| own.id.local_name()).collect(),
    )?;
    Ok(Finding::Clear)
}
