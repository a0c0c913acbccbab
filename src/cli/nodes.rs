//! `unpend nodes`.

use anyhow::{Result, bail};

use super::finding::Finding;
use super::input::{Input, parse_selector};
use super::output::Output;
use super::progress::Progress;
use crate::model::LabelSelector;
use crate::report::nodes;
use crate::runtime::live::Needs;
use crate::views::capacity::{Capacity, Grouping};
use crate::words;

#[derive(clap::Args)]
pub struct Args {
    /// Add totals by pool, zone, instance-type or any label key
    #[arg(long, value_name = "KEY", default_value = "none")]
    by: String,
    /// Only the nodes with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let snapshot = input.load(Needs::Verdicts)?.snapshot;
    let capacity = Progress::during("counting", || {
        Capacity::of_some(&snapshot.cluster, &Grouping::named(&args.by), &args.selector.clone().unwrap_or_default())
    });
    check_label(&capacity)?;
    args.output.emit_list(
        || nodes::json(&snapshot, &capacity),
        || nodes::document(&snapshot, &capacity, args.output.is_wide()),
        || capacity.whole.nodes.iter().map(|load| format!("node/{}", load.info.name())).collect(),
    )?;
    Ok(Finding::Clear)
}

/// A label that no node has is a slip, not a group.
pub fn check_label(capacity: &Capacity) -> Result<()> {
    match &capacity.grouping {
        Grouping::Label(key) if !capacity.label_keys.is_empty() && !capacity.label_keys.contains(key) => {
            bail!(
                "no node has the label {key}; use pool, zone, instance-type, or one of {}",
                words::some(&capacity.label_keys, 8)
            )
        }
        _ => Ok(()),
    }
}
