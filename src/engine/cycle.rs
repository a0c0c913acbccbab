//! One scheduling attempt: prepare each plugin once, then ask it about each node.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use super::context::Context;
use super::descriptor::{FilterScope, PreFilter};
use super::filter::{Filter, Placement, Prepared};
use super::inputs::is_blind;
use super::plugins::Plugin;
use super::profile::{Profile, Profiles};
use super::reason::Reason;
use super::rejection::Rejection;
use super::view::{NodeView, Removed};
use crate::cluster::{Cluster, NodeInfo, PodInfo};
use crate::model::{Feature, NodeSelector, Pod, Text};

/// How the scheduler's own attempt ends before it looks at any node.
pub enum EarlyEnd {
    Rejected { text: String, resolvable: bool },
    Aborted(String),
}

/// The only nodes that the scheduler looks at, and the plugins that chose them.
pub struct Narrowing {
    pub names: BTreeSet<Text>,
    pub plugins: Vec<Plugin>,
}

pub struct PreparedFilter<'a> {
    pub plugin: Plugin,
    pub filter: Box<dyn Filter + 'a>,
}

impl PreparedFilter<'_> {
    pub fn check(&self, node: NodeView<'_>, found: &mut Vec<Rejection>) {
        self.filter.check(node, &mut |reason| found.push(Rejection { plugin: self.plugin, reason }));
    }
}

pub struct SchedulingCycle<'a> {
    pub(super) context: Context<'a>,
    pub(super) profile: &'a Profile,
    pub(super) filters: Vec<PreparedFilter<'a>>,
    pub(super) early_end: Option<EarlyEnd>,
    pub(super) narrowing: Option<Narrowing>,
    profiles: &'a Profiles,
    /// See [`Self::is_special`]. Sorted.
    special: Vec<usize>,
    /// By node class, each made when it is first needed.
    pub(super) class_results: Vec<OnceCell<Box<ClassResult>>>,
}

/// What the filters say of a whole node class.
pub struct ClassResult {
    /// From the filters that treat its nodes alike.
    pub rejections: Vec<Rejection>,
    /// The positions of the other filters.
    pub individual: Vec<usize>,
    /// Whether none of its nodes can pass.
    pub is_closed: bool,
}

impl<'a> SchedulingCycle<'a> {
    /// For an unplaced pod. It leaves out the plugins whose objects can't be seen.
    pub fn new(cluster: &'a Cluster, profiles: &'a Profiles, pod: &'a Pod) -> Self {
        let profile = profiles.judging(pod);
        let context = profile.context(cluster, pod);
        let runs = |plugin: &Plugin| plugin.is_available(cluster.features()) && !is_blind(*plugin, cluster, pod);
        let mut cycle = Self {
            profiles,
            context,
            profile,
            filters: Vec::new(),
            early_end: None,
            narrowing: None,
            special: Vec::new(),
            class_results: std::iter::repeat_with(OnceCell::new).take(cluster.node_classes().bound()).collect(),
        };

        let mut pre_filtered = BTreeMap::new();
        for plugin in profile.pre_filters.iter().copied().filter(runs) {
            let prepared = plugin.prepare(&cycle.context);
            cycle.note_pre_filter(plugin, &prepared);
            pre_filtered.insert(plugin, prepared);
        }
        // A plugin that is enabled only as a pre-filter can still turn the pod away.
        let turns_away =
            |plugin: &Plugin| matches!(pre_filtered.get(plugin), Some(Prepared::Reject(_) | Prepared::Only(..)));
        let extra: Vec<_> = profile
            .pre_filters
            .iter()
            .copied()
            .filter(|plugin| turns_away(plugin) && !profile.filters.contains(plugin))
            .collect();
        for plugin in profile.filters.iter().copied().filter(runs).chain(extra) {
            let prepared = pre_filtered.remove(&plugin).unwrap_or_else(|| cycle.prepare_without_pre_filter(plugin));
            cycle.filters.extend(prepared.into_filter().map(|filter| PreparedFilter { plugin, filter }));
        }
        let named = cycle.narrowing.iter().flat_map(|narrowing| &narrowing.names);
        let special = named.chain(cluster.promised_nodes()).chain(&pod.status().nominated_node);
        cycle.special = special.filter_map(|name| cluster.node_index(name)).sorted().collect();
        cycle
    }

    pub fn context(&self) -> &Context<'a> {
        &self.context
    }

    pub fn profile(&self) -> &'a Profile {
        self.profile
    }

    fn prepare_without_pre_filter(&self, plugin: Plugin) -> Prepared<'a> {
        if plugin.filtering().is_none_or(|filter| filter.pre_filter != PreFilter::Required) {
            return plugin.prepare(&self.context);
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

    /// Whether a nomination or a narrowing names the node, so that its node class can't speak for it.
    pub(super) fn is_special(&self, index: usize) -> bool {
        self.special.binary_search(&index).is_ok()
    }

    /// Whether narrowing keeps the scheduler from looking at the node.
    pub(super) fn passes_over(&self, index: usize) -> bool {
        self.narrowing.as_ref().is_some_and(|narrowing| {
            let Context { cluster, pod, .. } = self.context;
            let name = cluster.nodes()[index].name();
            !narrowing.names.contains(name) && pod.status().nominated_node.as_ref() != Some(name)
        })
    }

    /// The pods that this one must leave room for there.
    pub(super) fn nominated_to(&self, node: &NodeInfo) -> Vec<PodInfo> {
        let Context { cluster, pod, features, .. } = self.context;
        let counts = |PodInfo { pod: other, .. }: &&PodInfo| {
            other.key != pod.key
                && other.priority() >= pod.priority()
                && self.profiles.serving(other).is_some()
                && (other.spec.scheduling_gates.is_empty() || features.has(Feature::GatedPodsHoldNominations))
        };
        cluster.nominated_to(node.name()).filter(counts).cloned().collect()
    }

    /// Every failing plugin. Each must pass both with the nominated pods and without them.
    pub fn rejections(&self, node: &NodeInfo) -> Vec<Rejection> {
        let plain = NodeView::of(node);
        let added = &self.nominated_to(node);
        let mut all = Vec::new();
        for prepared in &self.filters {
            let before = all.len();
            let mut check = |view| {
                prepared.check(view, &mut all);
                all.len() == before
            };
            if check(NodeView { added, ..plain }) && !added.is_empty() {
                check(plain);
            }
        }
        all
    }

    /// The findings of the first plugin that fails, as the scheduler runs them, with `removed` gone from the node.
    pub(super) fn first_failure(&self, node: &NodeInfo, removed: &Removed<'_>) -> Vec<Rejection> {
        let added = self.nominated_to(node);
        let passes = [Some(&added[..]), Some(&[][..]).filter(|_| !added.is_empty())];
        let mut found = Vec::new();
        for added in passes.into_iter().flatten() {
            for prepared in &self.filters {
                prepared.check(NodeView { info: node, added, removed }, &mut found);
                if !found.is_empty() {
                    return found;
                }
            }
        }
        found
    }

    /// Whether the pod fits the node once `removed` are gone. Quicker than asking why not.
    pub fn admits(&self, node: &NodeInfo, removed: &[&PodInfo]) -> bool {
        self.admits_among(node, &self.nominated_to(node), &removed.iter().copied().collect())
    }

    pub(super) fn admits_among(&self, node: &NodeInfo, added: &[PodInfo], removed: &Removed<'_>) -> bool {
        let passes =
            |added| self.filters.iter().all(|prepared| prepared.filter.passes(NodeView { info: node, added, removed }));
        passes(added) && (added.is_empty() || passes(&[]))
    }

    /// The positions of the only nodes that can pass, where that is known without looking at them.
    pub(super) fn narrowed_to(&self) -> Option<Vec<usize>> {
        if self.early_end.is_some() {
            return Some(Vec::new());
        }
        let Context { cluster, pod, .. } = self.context;
        if let Some(narrowing) = &self.narrowing {
            return Some(narrowing.names.iter().filter_map(|name| cluster.node_index(name)).collect());
        }
        let own = || {
            [
                Some(pod.spec.node_selector.clone().into()),
                pod.spec.affinity.node.required.as_ref().and_then(NodeSelector::only_term),
            ]
        };
        let of_pod = self.position_of(Plugin::NodeAffinity).map(|_| own()).into_iter().flatten().flatten();
        let mut demanded = self.filters.iter().flat_map(|prepared| prepared.filter.demanded_labels()).chain(of_pod);
        let by_taints =
            || self.position_of(Plugin::TaintToleration).and_then(|_| cluster.few_nodes_open_to(&pod.spec.tolerations));
        demanded.find_map(|selector| cluster.few_nodes_for(&selector)).or_else(by_taints)
    }

    /// Has the filters count `twin`, a pod like this attempt's own, as placed on the node.
    pub(super) fn assume(&mut self, twin: &Arc<Pod>, node: &NodeInfo) {
        if self.filters.iter().any(|prepared| prepared.filter.counts_twins()) {
            self.class_results.fill_with(OnceCell::new);
            self.filters.iter_mut().for_each(|prepared| prepared.filter.assume(twin, node));
        }
    }

    /// Whether each node's answer depends only on that node, its pods and its nominations.
    pub fn is_local(&self) -> bool {
        !self.filters.iter().any(|prepared| prepared.plugin.has_scope(FilterScope::Cluster))
    }

    /// The first plugin that rejects the node, if any does.
    pub fn stopped_by(&self, node: &NodeInfo) -> Option<Plugin> {
        self.first_failure(node, &Removed::NONE).first().map(|rejection| rejection.plugin)
    }

    /// The volumes and devices that the pod would take on a node that it fits.
    pub fn placement(&self, node: &NodeInfo) -> Placement {
        let mut placement = Placement::default();
        for prepared in &self.filters {
            prepared.filter.reserve(node, &mut placement);
        }
        placement
    }

    /// What the scheduler records for a node. With nominated pods that can differ from the head of the full list.
    pub(super) fn recorded<'r>(&self, index: usize, all: &'r [Rejection]) -> Cow<'r, [Rejection]> {
        if self.is_special(index) {
            self.first_failure(&self.context.cluster.nodes()[index], &Removed::NONE).into()
        } else {
            all.into()
        }
    }
}
