//! `unpend plan`.

use std::num::NonZeroUsize;

use anyhow::{Result, bail};

use super::finding::Finding;
use super::input::{Input, Loaded, parse_selector};
use super::output::Output;
use super::progress::Progress;
use crate::model::{Kind, LabelSelector};
use crate::report::plans::drain::Drain;
use crate::report::plans::rebalance as report;
use crate::runtime::live::Needs;
use crate::simulation::{CancelToken, Nodes};
use crate::views::drain::{self, Terms};
use crate::views::{overview, rebalance};

#[derive(clap::Subcommand)]
pub enum Plan {
    /// An order in which to drain nodes, how many can go at once, the spare nodes that it takes, and every blocker
    #[command(after_help = "Exit status: 1 if something blocks the drain.")]
    Drain(DrainArgs),
    /// The fewest evictions that bring each spread back within its maxSkew
    #[command(after_help = "Exit status: 1 if a workload would stay skewed.")]
    Rebalance(RebalanceArgs),
}

#[derive(clap::Args)]
pub struct DrainArgs {
    /// Names of nodes, or the two words "pool NAME"
    #[arg(value_name = "NODE | pool NAME", required_unless_present = "selector", conflicts_with = "selector")]
    nodes: Vec<String>,
    /// The nodes with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    /// Drain so many at a time, and find the surge for that [default: as many as need no more nodes]
    #[arg(long, value_name = "COUNT")]
    at_once: Option<NonZeroUsize>,
    /// The nodes are deleted, and don't come back
    #[arg(long)]
    for_good: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct RebalanceArgs {
    /// One workload, such as deploy/web, in place of all that have a spread constraint
    #[arg(value_name = "KIND/NAME")]
    target: Option<String>,
    /// Only the workloads whose pods have these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, plan: &Plan) -> Result<Finding> {
    match plan {
        Plan::Drain(args) => drain(input, args),
        Plan::Rebalance(args) => rebalance(input, args),
    }
}

/// A plan that is blind to some pods would say that nothing is in the way.
fn load(input: &Input) -> Result<Loaded> {
    let loaded = input.load_to_simulate(Needs::Simulations, "a plan")?;
    if loaded.snapshot.cluster.coverage.is_blind_to(Kind::Pod) {
        bail!("a plan needs the pods of all namespaces, and they can't be seen");
    }
    Ok(loaded)
}

fn drain(input: &Input, args: &DrainArgs) -> Result<Finding> {
    let nodes = match &args.selector {
        Some(selector) => Nodes::Selected(selector.clone()),
        None => args.nodes.join(" ").parse()?,
    };
    let Loaded { snapshot, profiles } = load(input)?;
    let terms = Terms { at_once: args.at_once.map(NonZeroUsize::get), is_for_good: args.for_good };
    let progress = Progress::new("simulating");
    let plan = drain::plan(&snapshot.cluster, &profiles, &nodes, terms, &CancelToken::default())?;
    drop(progress);
    let report = Drain { snapshot: &snapshot, plan: &plan };
    args.output.emit_list(
        || report.json(),
        || args.output.abridge(&snapshot.cluster, report.document(args.output.is_wide())),
        || report.names(),
    )?;
    Ok(Finding::stuck_if(plan.is_blocked()))
}

fn rebalance(input: &Input, args: &RebalanceArgs) -> Result<Finding> {
    let Loaded { snapshot, profiles } = load(input)?;
    let (cluster, namespace) = (&snapshot.cluster, input.namespace());
    let target = args.target.as_ref().map(|name| input.find_target(cluster, name)).transpose()?;
    let target = target.map(|target| target.workload(cluster));
    let workloads = overview::running(cluster, namespace.as_ref()).filter(|own| {
        target.iter().all(|id| *id == own.id)
            && args.selector.iter().all(|selector| selector.matches(&own.example.labels))
    });
    let progress = Progress::new("simulating");
    let plan = rebalance::plan(cluster, &profiles, workloads, target.is_some(), &CancelToken::default())?;
    drop(progress);
    args.output.emit_list(
        || report::json(&snapshot, &plan),
        || args.output.abridge(&snapshot.cluster, report::document(&snapshot, &plan)),
        || plan.moves().map(|own| format!("pod/{}", own.pod.name())).collect(),
    )?;
    Ok(Finding::stuck_if(plan.workloads.iter().any(|own| own.halt.is_some())))
}
