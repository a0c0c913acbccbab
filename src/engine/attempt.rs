//! One scheduling attempt: prepare each plugin once, then ask it about each node.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use itertools::Itertools;

use super::plugins::{self, Filter, Placement, Prepared};
use super::shortcuts::Verdict;
use super::view::NodeView;
use super::{Plugin, Point, Profile, Profiles, Reason, Rejection};
use crate::cluster::{Cluster, NodeInfo, Resident};
use crate::model::{Demand, Feature, Features, Pod, Text};

/// What every plugin may read.
#[derive(Clone)]
pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub profile: &'a Profile,
    pub pod: &'a Pod,
    pub demand: Arc<Demand>,
    pub features: Features,
}

impl<'a> Context<'a> {
    pub fn new(cluster: &'a Cluster, profile: &'a Profile, pod: &'a Pod) -> Self {
        let features = cluster.features();
        Self { cluster, profile, pod, demand: Arc::new(Demand::incoming(&pod.spec, features)), features }
    }
}

/// How the scheduler's own attempt ends before it looks at any node.
pub(super) enum EarlyEnd {
    Rejected { text: String, resolvable: bool },
    Aborted(String),
}

/// The only nodes that the scheduler looks at, and the plugins that chose them.
pub(super) struct Narrowing {
    pub names: BTreeSet<Text>,
    pub plugins: Vec<Plugin>,
}

pub(super) struct Stage<'a> {
    pub plugin: Plugin,
    pub filter: Box<dyn Filter + 'a>,
}

impl Stage<'_> {
    pub fn check(&self, node: NodeView<'_>, found: &mut Vec<Rejection>) {
        self.filter.check(node, &mut |reason| found.push(Rejection { plugin: self.plugin, reason }));
    }
}

pub struct Attempt<'a> {
    pub(super) context: Context<'a>,
    pub(super) stages: Vec<Stage<'a>>,
    pub(super) early_end: Option<EarlyEnd>,
    pub(super) narrowing: Option<Narrowing>,
    /// The pods that this one must leave room for, by the node that they are nominated to.
    nominated: BTreeMap<&'a str, Vec<Resident>>,
    /// See [`Self::is_special`]. Sorted.
    special: Vec<usize>,
    /// By cohort, each made when it is first needed.
    pub(super) verdicts: Vec<OnceCell<Verdict>>,
}

impl<'a> Attempt<'a> {
    /// Leaves out the plugins for which `skipped` holds, such as those whose objects can't be read.
    pub fn without(
        cluster: &'a Cluster,
        profiles: &'a Profiles,
        pod: &'a Pod,
        skipped: impl Fn(Plugin) -> bool,
    ) -> Self {
        let context = Context::new(cluster, profiles.judging(pod), pod);
        let (profile, features) = (context.profile, context.features);
        let runs = |plugin: &Plugin| plugin.is_available(features) && !skipped(*plugin);
        let mut attempt = Self {
            nominated: nominated(&context, profiles),
            context,
            stages: Vec::new(),
            early_end: None,
            narrowing: None,
            special: Vec::new(),
            verdicts: std::iter::repeat_with(OnceCell::new).take(cluster.cohorts().bound()).collect(),
        };

        let mut filters = BTreeMap::new();
        for plugin in profile.pre_filters.iter().copied().filter(runs) {
            let prepared = plugins::prepare(plugin, &attempt.context);
            attempt.note_pre_filter(plugin, &prepared);
            filters.insert(plugin, prepared);
        }
        // A plugin that is enabled only as a pre-filter can still turn the pod away.
        let turns_away =
            |plugin: &Plugin| matches!(filters.get(plugin), Some(Prepared::Reject(_) | Prepared::Only(..)));
        let extra: Vec<_> = profile
            .pre_filters
            .iter()
            .copied()
            .filter(|plugin| turns_away(plugin) && !profile.filters.contains(plugin))
            .collect();
        for plugin in profile.filters.iter().copied().filter(runs).chain(extra) {
            let prepared = filters.remove(&plugin).unwrap_or_else(|| attempt.prepare_without_pre_filter(plugin));
            attempt.stages.extend(prepared.into_filter().map(|filter| Stage { plugin, filter }));
        }
        let named = attempt.narrowing.iter().flat_map(|narrowing| &narrowing.names).map(Text::as_str);
        let special = named.chain(attempt.nominated.keys().copied()).chain(pod.notes().nominated_node.as_deref());
        attempt.special = special.filter_map(|name| cluster.node_index(name)).sorted().collect();
        attempt
    }

    pub fn context(&self) -> &Context<'a> {
        &self.context
    }

    fn prepare_without_pre_filter(&self, plugin: Plugin) -> Prepared<'a> {
        let copes = matches!(plugin, Plugin::NodeAffinity | Plugin::NodeVolumeLimits | Plugin::VolumeZone);
        if copes || !plugin.implements(Point::PreFilter) {
            return plugins::prepare(plugin, &self.context);
        }
        Prepared::Reject(Reason::Error(format!("reading \"PreFilter{plugin}\" from cycleState: not found").into()))
    }

    /// Follows the scheduler through its pre-filters, up to the one at which it stops.
    fn note_pre_filter(&mut self, plugin: Plugin, prepared: &Prepared<'_>) {
        if self.early_end.is_some() {
            return;
        }
        let features = self.context.features;
        self.early_end = match prepared {
            Prepared::Skip | Prepared::Check(_) => None,
            Prepared::Reject(Reason::Error(text)) => {
                Some(EarlyEnd::Aborted(format!("running PreFilter plugin \"{plugin}\": {text}")))
            }
            Prepared::Reject(reason) => {
                Some(EarlyEnd::Rejected { text: reason.scheduler_text(features).into(), resolvable: false })
            }
            Prepared::Only(names, _) => {
                let narrowing =
                    self.narrowing.get_or_insert_with(|| Narrowing { names: names.clone(), plugins: Vec::new() });
                narrowing.names.retain(|name| names.contains(name));
                narrowing.plugins.push(plugin);
                let text = match narrowing.plugins.as_slice() {
                    [only] => format!("node(s) didn't satisfy plugin {only}"),
                    several => {
                        format!("node(s) didn't satisfy plugin(s) [{}] simultaneously", several.iter().join(" "))
                    }
                };
                let resolvable = features.has(Feature::EmptyNarrowingIsResolvable);
                narrowing.names.is_empty().then_some(EarlyEnd::Rejected { text, resolvable })
            }
        };
    }

    /// Whether a nomination or a narrowing names the node, so that its cohort can't speak for it.
    pub(super) fn is_special(&self, at: usize) -> bool {
        self.special.binary_search(&at).is_ok()
    }

    /// Whether narrowing keeps the scheduler from looking at the node.
    pub(super) fn passes_over(&self, at: usize) -> bool {
        self.narrowing.as_ref().is_some_and(|narrowing| {
            let Context { cluster, pod, .. } = self.context;
            let name = cluster.nodes()[at].name();
            !narrowing.names.contains(name) && pod.notes().nominated_node.as_ref() != Some(name)
        })
    }

    fn nominated_to(&self, node: &NodeInfo) -> &[Resident] {
        self.nominated.get(node.name().as_str()).map_or(&[], Vec::as_slice)
    }

    /// Every failing plugin. Each must pass both with the nominated pods and without them.
    pub fn rejections(&self, node: &NodeInfo) -> Vec<Rejection> {
        let (plain, added) = (NodeView::of(node), self.nominated_to(node));
        let mut all = Vec::new();
        for stage in &self.stages {
            let before = all.len();
            let mut check = |view| {
                stage.check(view, &mut all);
                all.len() == before
            };
            if check(NodeView { added, ..plain }) && !added.is_empty() {
                check(plain);
            }
        }
        all
    }

    /// The findings of the first plugin that fails, as the scheduler runs them, with `removed` gone from the node.
    pub(super) fn first_failure(&self, node: &NodeInfo, removed: &[&Resident]) -> Vec<Rejection> {
        let added = self.nominated_to(node);
        let passes = [Some(added), Some(&[][..]).filter(|_| !added.is_empty())];
        let mut found = Vec::new();
        let _ = passes.into_iter().flatten().cartesian_product(&self.stages).try_for_each(|(added, stage)| {
            stage.check(NodeView { info: node, added, removed }, &mut found);
            if found.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        found
    }

    /// Whether the pod fits the node once `removed` are gone. Quicker than asking why not.
    pub fn admits(&self, node: &NodeInfo, removed: &[&Resident]) -> bool {
        let passes =
            |added| self.stages.iter().all(|stage| stage.filter.passes(NodeView { info: node, added, removed }));
        let added = self.nominated_to(node);
        passes(added) && (added.is_empty() || passes(&[]))
    }

    /// The positions of the only nodes that can pass, where that is known without looking at them.
    pub(super) fn narrowed_to(&self) -> Option<Vec<usize>> {
        if self.early_end.is_some() {
            return Some(Vec::new());
        }
        let names = &self.narrowing.as_ref()?.names;
        Some(names.iter().filter_map(|name| self.context.cluster.node_index(name)).collect())
    }

    /// Has the filters count `twin`, a pod like this attempt's own, as placed on the node.
    pub(super) fn assume(&mut self, twin: &Arc<Pod>, node: &NodeInfo) {
        if self.stages.iter().any(|stage| stage.filter.counts_twins()) {
            self.verdicts.fill_with(OnceCell::new);
            self.stages.iter_mut().for_each(|stage| stage.filter.assume(twin, node));
        }
    }

    /// Whether each node's answer depends only on that node, its pods and its nominations.
    pub fn is_local(&self) -> bool {
        self.stages.iter().all(|stage| stage.plugin <= Plugin::NodeResourcesFit)
    }

    /// The first plugin that rejects the node, if any does.
    pub fn stopped_by(&self, node: &NodeInfo) -> Option<Plugin> {
        self.first_failure(node, &[]).first().map(|rejection| rejection.plugin)
    }

    /// The volumes and devices that the pod would take on a node that it fits.
    pub fn placement(&self, node: &NodeInfo) -> Placement {
        let mut placement = Placement::default();
        for stage in &self.stages {
            stage.filter.reserve(node, &mut placement);
        }
        placement
    }

    /// What the scheduler records for a node. With nominated pods that can differ from the head of the full list.
    pub(super) fn recorded<'r>(&self, at: usize, all: &'r [Rejection]) -> Cow<'r, [Rejection]> {
        if self.is_special(at) { self.first_failure(&self.context.cluster.nodes()[at], &[]).into() } else { all.into() }
    }
}

fn nominated<'a>(context: &Context<'a>, profiles: &Profiles) -> BTreeMap<&'a str, Vec<Resident>> {
    let Context { cluster, pod, features, .. } = *context;
    let counts = |other: &&Arc<Pod>| {
        other.key != pod.key
            && other.priority() >= pod.priority()
            && profiles.serving(other).is_some()
            && (other.spec.scheduling_gates.is_empty() || features.has(Feature::GatedPodsHoldNominations))
    };
    let residents = |pods: &[Arc<Pod>]| pods.iter().filter(counts).map(|other| cluster.resident(other)).collect();
    cluster.nominations().map(|(node, pods)| (node.as_str(), residents(pods))).collect()
}
