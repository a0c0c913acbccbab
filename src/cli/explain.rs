//! `unpend explain`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use chrono::TimeDelta;
use foldhash::HashSet;
use itertools::Itertools;

use super::connection::parse_duration;
use super::finding::Finding;
use super::input::{Input, Loaded, parse_selector};
use super::output::Output;
use super::progress::Progress;
use crate::cluster::Cluster;
use crate::diagnosis::{Tracer, VerdictCache};
use crate::engine::Profiles;
use crate::history::Past;
use crate::model::{LabelSelector, Text, Time};
use crate::report::catalogue::Catalogue;
use crate::report::explain::Explain;
use crate::report::explain_text::{Depth, Outline};
use crate::runtime::live::Needs;
use crate::simulation::CancelToken;
use crate::views::blame;
use crate::views::counsel::{self, Budget};
use crate::views::foremost::{Foremost, Survey};
use crate::views::overview::{self, Sieve, Waiting};
use crate::views::target::Target;

#[derive(Default, clap::Args)]
pub struct Args {
    /// One pod or workload, such as web-0 or deploy/web, in place of all that are waiting. The start of a name will do
    #[arg(value_name = "POD | KIND/NAME")]
    target: Option<String>,
    /// Only the pods with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    /// Only what has waited for at least this long, such as 5m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Explain every stuck workload in full and search for fixes for each, however long that takes
    #[arg(long)]
    all: bool,
    /// List every node, with all that rejects the pod there
    #[arg(long)]
    nodes: bool,
    /// Say what a cause's code means and what to do about it, without a cluster. "all" lists every code
    #[arg(long, value_name = "CODE", conflicts_with_all = ["target", "nodes", "all"])]
    code: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn about(target: Option<String>) -> Self {
        Self { target, ..Self::default() }
    }
}

/// What is asked about.
pub struct Scope {
    pub namespace: Option<Text>,
    pub target: Option<Target>,
    pub sieve: Sieve,
}

#[derive(Clone, Copy)]
pub struct Form {
    pub output: Output,
    pub all_nodes: bool,
    /// Whether the pods that aren't stuck are explained too.
    pub is_thorough: bool,
    /// Whether nothing is left out for length.
    pub is_complete: bool,
    pub budget: Budget,
}

impl Form {
    fn depth(self) -> Depth {
        match (self.is_complete, self.output.is_markdown()) {
            (false, true) => Depth::Chat,
            _ if self.is_thorough => Depth::Thorough,
            (false, false) => Depth::Summary,
            (true, _) => Depth::Complete,
        }
    }
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    if let Some(code) = &args.code {
        let catalogue = Catalogue::of(code).map_err(|why| anyhow!(why))?;
        args.output.emit(|| catalogue.json(), || catalogue.document())?;
        return Ok(Finding::Clear);
    }
    let mut loaded = input.load(Needs::Verdicts)?;
    let snapshot = &mut loaded.snapshot;
    let mut target = args.target.as_ref().map(|name| input.find_target(&snapshot.cluster, name)).transpose()?;
    if let Some(cluster) = target.as_mut().and_then(|target| target.stand_in_for_pods(&snapshot.cluster)) {
        snapshot.cluster = Arc::new(cluster);
    }
    let back = |span| TimeDelta::from_std(span).ok().and_then(|span| snapshot.now().checked_sub_signed(span));
    let created_before = args.older_than.map(|span| back(span).unwrap_or(Time::MIN_UTC));
    let sieve = Sieve { selector: args.selector.clone().unwrap_or_default(), created_before };
    let form = Form {
        output: args.output,
        all_nodes: args.nodes,
        is_thorough: target.is_some(),
        is_complete: args.all || args.nodes,
        budget: if args.all || target.is_some() { Budget::UNLIMITED } else { Budget::REPORT },
    };
    report(&loaded, &Scope { namespace: input.namespace(), target, sieve }, form)
}

pub fn report(Loaded { snapshot, profiles }: &Loaded, scope: &Scope, form: Form) -> Result<Finding> {
    let (cluster, now, output) = (&snapshot.cluster, snapshot.now(), form.output);
    let progress = Progress::new("judging");
    let mut cache = VerdictCache::default();
    let mut groups = cache.queues(cluster, now).groups.clone();
    let is_summary = !(form.is_complete || output.is_data() || output.is_list() || output.is_wide());
    let Foremost { workloads, unjudged } = if is_summary && !scope.is_narrowed() {
        let survey = Survey { cluster, profiles, namespace: scope.namespace.as_ref(), now };
        survey.within_verdicts(form.budget.verdicts, &mut cache)
    } else {
        scope.waiting(cluster, profiles, now, &mut cache).into()
    };
    groups.retain(|group| scope.namespace.as_ref().is_none_or(|namespace| group.object.namespace == *namespace));
    if scope.is_narrowed() {
        let of_pods = workloads.iter().flat_map(|own| &own.pods).filter_map(|own| Some(&own.group.as_ref()?.job));
        let named = scope.target.iter().map(|target| &target.id);
        let jobs: HashSet<_> = workloads.iter().map(|own| &own.id).chain(of_pods).chain(named).collect();
        groups.retain(|group| jobs.contains(&group.job));
    }
    let is_stuck = workloads.iter().any(|waiting| waiting.stuck_count() > 0);
    let outline = Outline::of(&workloads, unjudged, form.depth(), form.is_thorough);
    let (advised, blamed) = match output {
        _ if output.is_list() => (Vec::new(), Vec::new()),
        _ if output.is_data() => (workloads.iter().collect(), workloads.iter().collect()),
        _ => (outline.told_in_full(), outline.named()),
    };
    let counsel = counsel::for_all(cluster, profiles, advised, now, form.budget);
    let past = if is_stuck && !output.is_list() { Past::of(cluster) } else { Past::default() };
    let blame = blame::for_all(cluster, profiles, &past, blamed, form.budget.blamed, &CancelToken::default())?;
    drop(progress);
    let report = Explain {
        counsel: &counsel,
        blame: &blame,
        forecast: &cache.forecast(cluster, now),
        snapshot,
        profiles,
        workloads: &workloads,
        groups: &groups,
        now,
        all_nodes: form.all_nodes,
    };
    let document = || if output.is_wide() { report.wide() } else { output.abridge(cluster, outline.document(&report)) };
    output.emit_list(|| report.json(), document, || report.names())?;
    Ok(Finding::stuck_if(is_stuck))
}

impl Scope {
    /// Whether it asks about less than a whole namespace.
    fn is_narrowed(&self) -> bool {
        self.target.is_some() || !self.sieve.selector.is_empty() || self.sieve.created_before.is_some()
    }

    pub fn waiting(&self, cluster: &Cluster, profiles: &Profiles, now: Time, cache: &mut VerdictCache) -> Vec<Waiting> {
        let all = match &self.target {
            Some(target) => of_target(cluster, profiles, target, now, cache),
            None => overview::waiting_again(cluster, profiles, self.namespace.as_ref(), now, cache),
        };
        self.sieve.apply(cluster, all)
    }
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
