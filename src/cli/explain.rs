//! `unpend explain`.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::finding::Finding;
use super::input::{Input, Loaded, Progress};
use super::output::Output;
use crate::cluster::Cluster;
use crate::diagnosis::{Tracer, VerdictCache};
use crate::engine::Profiles;
use crate::history::Past;
use crate::model::Time;
use crate::report::catalogue::Catalogue;
use crate::report::explain::{self, Explain};
use crate::runtime::live::Needs;
use crate::simulation::CancelToken;
use crate::views::blame;
use crate::views::counsel;
use crate::views::overview::{self, Waiting};
use crate::views::target::{self, Target};

#[derive(Default, clap::Args)]
pub struct Args {
    /// One pod or workload, such as web-0 or deploy/web, in place of all that are waiting
    #[arg(value_name = "POD | KIND/NAME")]
    target: Option<String>,
    /// List every node, with all that rejects the pod there
    #[arg(long)]
    nodes: bool,
    /// Say what a cause's code means and what to do about it, without a cluster. "all" lists every code
    #[arg(long, value_name = "CODE", conflicts_with_all = ["target", "nodes"])]
    code: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn about(target: Option<String>) -> Self {
        Self { target, ..Self::default() }
    }
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    if let Some(code) = &args.code {
        let catalogue = Catalogue::of(code).map_err(|why| anyhow!(why))?;
        args.output.emit(|| catalogue.json(), || catalogue.document())?;
        return Ok(Finding::Clear);
    }
    let Loaded { mut snapshot, profiles } = input.load(Needs::Verdicts)?;
    let namespace = input.namespace();
    let now = snapshot.now();
    let progress = Progress::new("judging");
    let mut cache = VerdictCache::default();
    let mut groups = cache.queues(&snapshot.cluster, now).groups.clone();
    groups.retain(|group| namespace.as_ref().is_none_or(|namespace| group.object.namespace == *namespace));
    let workloads = match &args.target {
        Some(name) => {
            let found = target::find(&snapshot.cluster, namespace.as_ref(), name);
            let mut target = found.map_err(|miss| anyhow!(explain::not_found(name, namespace.as_ref(), miss)))?;
            if let Some(cluster) = target.stand_in_for_pods(&snapshot.cluster) {
                snapshot.cluster = Arc::new(cluster);
                cache.next_round();
            }
            groups.retain(|group| group.job == target.id || target.pods.iter().any(|pod| group.unplaced.contains(pod)));
            of_target(&snapshot.cluster, &profiles, &target, now, &mut cache)
        }
        None => overview::waiting_again(&snapshot.cluster, &profiles, namespace.as_ref(), now, &mut cache),
    };
    let cluster = &snapshot.cluster;
    let counsel = counsel::for_all(cluster, &profiles, &workloads, now);
    let is_stuck = workloads.iter().any(|waiting| waiting.stuck_count() > 0);
    let past = if is_stuck { Past::of(cluster) } else { Past::default() };
    let blame = blame::for_all(cluster, &profiles, &past, &workloads, &CancelToken::default())?;
    drop(progress);
    let report = Explain {
        counsel: &counsel,
        blame: &blame,
        forecast: &cache.forecast(&snapshot.cluster, now),
        snapshot: &snapshot,
        profiles: &profiles,
        workloads: &workloads,
        groups: &groups,
        now,
        all_nodes: args.nodes,
        targeted: args.target.is_some(),
    };
    args.output.emit(|| report.json(), || report.document())?;
    Ok(Finding::stuck_if(is_stuck))
}

fn of_target(
    cluster: &Cluster,
    profiles: &Profiles,
    target: &Target,
    now: Time,
    cache: &mut VerdictCache,
) -> Vec<Waiting> {
    let diagnoses = overview::diagnose_all(cluster, profiles, &target.pods.iter().collect_vec(), now, cache);
    let mut missing = Tracer::new(cluster, profiles, now).knowing(cache).uncreated();
    missing.retain(|entry| entry.workload == target.id || entry.controller == target.id);
    overview::fold(cluster, diagnoses, missing)
}
