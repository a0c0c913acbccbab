//! `unpend waste`.

use anyhow::{Result, bail};

use super::finding::Finding;
use super::input::{Input, Loaded, parse_selector};
use super::output::Output;
use super::progress::Progress;
use crate::model::LabelSelector;
use crate::report::waste::{self as report, By};
use crate::runtime::live::Needs;
use crate::simulation::CancelToken;
use crate::views::overview;
use crate::views::waste::Waste;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rows {
    Workload,
    #[value(alias = "ns")]
    Namespace,
}

#[derive(clap::Args)]
pub struct Args {
    /// What each row is
    #[arg(long, value_enum, default_value = "workload")]
    by: Rows,
    /// Only the workloads whose pods have these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let Loaded { snapshot, profiles } = input.load(Needs::Everything)?;
    let (cluster, namespace) = (&snapshot.cluster, input.namespace());
    if cluster.objects().pod_metrics.is_empty() {
        bail!("no pod's usage can be seen; it comes from metrics.k8s.io, or in files from `unpend snapshot`");
    }
    let workloads = overview::running(cluster, namespace.as_ref())
        .filter(|own| args.selector.iter().all(|selector| selector.matches(&own.example.labels)));
    let progress = Progress::new("packing");
    let waste = Waste::of(cluster, &profiles, workloads, &CancelToken::default())?;
    drop(progress);
    let by = match args.by {
        Rows::Workload => By::Workload,
        Rows::Namespace => By::Namespace,
    };
    let names = || match by {
        By::Workload => waste.workloads.iter().map(|row| row.id.local_name()).collect(),
        By::Namespace => waste.namespaces.iter().map(|(name, _)| format!("namespace/{name}")).collect(),
    };
    args.output.emit_list(
        || report::json(&snapshot, &waste, by),
        || report::document(&snapshot, &waste, by, args.output.is_wide()),
        names,
    )?;
    Ok(Finding::Clear)
}
