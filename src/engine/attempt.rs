//! One scheduling attempt: prepare each plugin once, then ask it about each node.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use itertools::Itertools;

use super::message::{self, Histogram};
use super::plugins::{self, Filter, Placement, Prepared};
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

/// Every failing plugin on every node, and what the scheduler would make of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// In the order of [`Cluster::nodes`], and for each node in the scheduler's order of plugins.
    pub rejections: Vec<Vec<Rejection>>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Fits,
    /// With the filter sentence of the scheduler's message.
    Unschedulable(String),
    /// The scheduler gives up with this error.
    Aborted(String),
}

impl Evaluation {
    /// The positions of the nodes that pass every filter.
    pub fn feasible(&self) -> impl Iterator<Item = usize> {
        self.rejections.iter().positions(Vec::is_empty)
    }
}

/// How the scheduler's own attempt ends before it looks at any node.
pub(super) enum EarlyEnd {
    Rejected { text: String, resolvable: bool },
    Aborted(String),
}

/// The only nodes that the scheduler looks at, and the plugins that chose them.
struct Narrowing {
    names: BTreeSet<Text>,
    plugins: Vec<Plugin>,
}

struct Stage<'a> {
    plugin: Plugin,
    filter: Box<dyn Filter + 'a>,
}

pub struct Attempt<'a> {
    pub(super) context: Context<'a>,
    stages: Vec<Stage<'a>>,
    pub(super) early_end: Option<EarlyEnd>,
    narrowing: Option<Narrowing>,
    /// The pods that this one must leave room for, by the node that they are nominated to.
    nominated: BTreeMap<&'a str, Vec<Resident>>,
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

    /// Whether narrowing keeps the scheduler from looking at the node.
    pub(super) fn passes_over(&self, node: &NodeInfo) -> bool {
        let own_nomination = self.context.pod.notes().nominated_node.as_ref() == Some(node.name());
        self.narrowing.as_ref().is_some_and(|narrowing| !narrowing.names.contains(node.name())) && !own_nomination
    }

    fn nominated_to(&self, node: &NodeInfo) -> &[Resident] {
        self.nominated.get(node.name().as_str()).map_or(&[], Vec::as_slice)
    }

    /// Every failing plugin. Each must pass both with the nominated pods and without them.
    pub fn rejections(&self, node: &NodeInfo) -> Vec<Rejection> {
        let (plain, added) = (NodeView::of(node), self.nominated_to(node));
        let mut all = Vec::new();
        for Stage { plugin, filter } in &self.stages {
            let before = all.len();
            let mut check = |view| {
                filter.check(view, &mut |reason| all.push(Rejection { plugin: *plugin, reason }));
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
            let view = NodeView { info: node, added, removed };
            stage.filter.check(view, &mut |reason| found.push(Rejection { plugin: stage.plugin, reason }));
            if found.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        found
    }

    /// Whether the pod fits the node once `removed` are gone. Quicker than asking why not.
    pub fn admits(&self, node: &NodeInfo, removed: &[&Resident]) -> bool {
        // Most nodes of a busy cluster fail on room, which takes no plugin to see.
        let (asked, taken, room) = (&self.context.demand.requests, &node.totals.requests, &node.allocatable);
        let is_short = |asked: i64, taken: i64, room: i64| asked > 0 && asked > room.saturating_sub(taken);
        let is_full = is_short(asked.cpu, taken.cpu, room.cpu) || is_short(asked.memory, taken.memory, room.memory);
        if is_full && removed.is_empty() && self.stages.iter().any(|stage| stage.plugin == Plugin::NodeResourcesFit) {
            return false;
        }
        let passes = |added| {
            self.stages.iter().all(|stage| {
                let mut passed = true;
                stage.filter.check(NodeView { info: node, added, removed }, &mut |_| passed = false);
                passed
            })
        };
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
        self.stages.iter_mut().for_each(|stage| stage.filter.assume(twin, node));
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

    pub fn evaluate(&self) -> Evaluation {
        let rejections: Vec<_> = self.context.cluster.nodes().iter().map(|node| self.rejections(node)).collect();
        Evaluation { outcome: self.outcome(&rejections), rejections }
    }

    /// What the scheduler records for a node. With nominated pods that can differ from the head of the full list.
    pub(super) fn recorded<'r>(&self, node: &NodeInfo, all: &'r [Rejection]) -> std::borrow::Cow<'r, [Rejection]> {
        if self.nominated_to(node).is_empty() { all.into() } else { self.first_failure(node, &[]).into() }
    }

    fn outcome(&self, rejections: &[Vec<Rejection>]) -> Outcome {
        let Context { cluster, features, .. } = self.context;
        let nodes = cluster.nodes();
        if nodes.is_empty() {
            return Outcome::Unschedulable("no nodes available to schedule pods".to_owned());
        }
        match &self.early_end {
            Some(EarlyEnd::Rejected { text, .. }) => {
                return Outcome::Unschedulable(message::sentence(nodes.len(), text));
            }
            Some(EarlyEnd::Aborted(text)) => return Outcome::Aborted(text.clone()),
            None => {}
        }
        let mut named = self.narrowing.iter().flat_map(|narrowing| &narrowing.names);
        if features.has(Feature::NarrowedNodesAreTried)
            && let Some(missing) = named.find(|name| cluster.node(name).is_none())
        {
            return Outcome::Aborted(format!("nodeinfo not found for node name \"{missing}\""));
        }

        let passed_over = self.passed_over_text();
        let (mut histogram, mut fits) = (Histogram::default(), false);
        for (node, all) in nodes.iter().zip(rejections) {
            if self.passes_over(node) {
                if let Some(text) = &passed_over {
                    histogram.add(text.clone());
                }
                continue;
            }
            let recorded = self.recorded(node, all);
            match recorded.first() {
                None => fits = true,
                Some(Rejection { plugin, reason: Reason::Error(text) }) => {
                    return Outcome::Aborted(format!("running \"{plugin}\" filter plugin: {text}"));
                }
                Some(_) => histogram.add_recorded(&recorded, features),
            }
        }
        if fits { Outcome::Fits } else { Outcome::Unschedulable(histogram.sentence(nodes.len())) }
    }

    fn passed_over_text(&self) -> Option<String> {
        let (narrowing, features) = (self.narrowing.as_ref()?, self.context.features);
        if features.has(Feature::NarrowedNodesNamePlugin) {
            let names = narrowing.plugins.iter().map(|plugin| plugin.name()).sorted().join(" ");
            return Some(format!("node(s) didn't satisfy plugin(s) [{names}]"));
        }
        features.has(Feature::NarrowedNodesAreFilteredOut).then(|| Reason::NarrowedOut.scheduler_text(features).into())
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
