//! `unpend explain`.

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::finding::Finding;
use super::input::{Input, Loaded, Progress};
use super::output::Output;
use crate::cluster::Cluster;
use crate::diagnosis::{VerdictCache, uncreated};
use crate::engine::Profiles;
use crate::model::{Text, Time};
use crate::report::explain::{self, Explain};
use crate::runtime::live::Needs;
use crate::views::overview::{self, Waiting};
use crate::views::target;

#[derive(Default, clap::Args)]
pub struct Args {
    /// One pod or workload, such as web-0 or deploy/web, in place of all that are waiting
    #[arg(value_name = "POD | KIND/NAME")]
    target: Option<String>,
    /// List every node, with all that rejects the pod there
    #[arg(long)]
    nodes: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn about(target: Option<String>) -> Self {
        Self { target, ..Self::default() }
    }
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let Loaded { snapshot, profiles } = input.load(Needs::Verdicts)?;
    let cluster = &snapshot.cluster;
    let namespace = input.namespace();
    let now = snapshot.now();
    let progress = Progress::new("judging");
    let workloads = match &args.target {
        Some(name) => of_target(cluster, &profiles, namespace.as_ref(), name, now)?,
        None => overview::waiting(cluster, &profiles, namespace.as_ref(), now),
    };
    let advice = overview::advise(cluster, &profiles, &workloads);
    drop(progress);
    let report = Explain {
        advice: &advice,
        snapshot: &snapshot,
        profiles: &profiles,
        workloads: &workloads,
        now,
        all_nodes: args.nodes,
        targeted: args.target.is_some(),
    };
    args.output.emit(|| report.json(), || report.document())?;
    Ok(Finding::stuck_if(workloads.iter().any(|waiting| waiting.stuck_count() > 0)))
}

fn of_target(
    cluster: &Cluster,
    profiles: &Profiles,
    namespace: Option<&Text>,
    name: &str,
    now: Time,
) -> Result<Vec<Waiting>> {
    let target =
        target::find(cluster, namespace, name).map_err(|miss| anyhow!(explain::not_found(name, namespace, miss)))?;
    let diagnoses =
        overview::diagnose_all(cluster, profiles, &target.pods.iter().collect_vec(), now, &mut VerdictCache::default());
    let mut missing = uncreated::find(cluster);
    missing.retain(|entry| entry.workload == target.id || entry.controller == target.id);
    Ok(overview::fold(cluster, diagnoses, missing))
}
