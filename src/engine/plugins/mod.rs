//! One file for each of the scheduler's plugins, under its upstream name.

mod balanced_allocation;
mod dynamic_resources;
mod image_locality;
mod inter_pod_affinity;
mod label_index;
mod node_affinity;
mod node_declared_features;
mod node_name;
mod node_ports;
mod node_resources_fit;
mod node_unschedulable;
mod node_volume_limits;
mod pod_topology_spread;
mod taint_toleration;
mod volume_binding;
mod volume_restrictions;
mod volume_zone;

pub use inter_pod_affinity::term_matches;
pub use node_affinity::node_checks;
pub use pod_topology_spread::{SpreadCounts, spread_counts};

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cycle::Context;
use super::profile::Plugin;
use super::reason::Reason;
use super::view::NodeView;
use crate::cluster::{NodeClass, NodeInfo, NodeSummary};
use crate::model::{AllocatedDevice, PersistentVolume, Pod, Pvc, ResourceClaim, Text};

const MAX_SCORE: i64 = 100;

/// Where a filter puts each thing that it finds wrong.
pub type Reject<'r> = &'r mut dyn FnMut(Reason);

/// A plugin that is prepared for one pod.
pub trait Filter {
    fn check(&self, node: NodeView<'_>, reject: Reject<'_>);

    fn passes(&self, node: NodeView<'_>) -> bool {
        let mut passed = true;
        self.check(node, &mut |_| passed = false);
        passed
    }

    /// Whether it finds the same on every node of the node class, as long as no pod is added or removed.
    fn treats_alike(&self, _node_class: &NodeClass) -> bool {
        false
    }

    /// Whether the node passes, if that much of it tells. A node that fails here fails with more pods too.
    fn passes_by_summary(&self, _summary: &NodeSummary) -> Option<bool> {
        None
    }

    /// Adds what the pod would take on a node that passed.
    fn reserve(&self, _node: &NodeInfo, _placement: &mut Placement) {}

    /// Whether it looks beyond the node at hand, and so has to [`Self::assume`].
    fn counts_twins(&self) -> bool {
        false
    }

    /// Counts a twin of the pod as placed.
    fn assume(&mut self, _twin: &Arc<Pod>, _node: &NodeInfo) {}
}

impl<F: Fn(NodeView<'_>, Reject<'_>)> Filter for F {
    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        self(node, reject);
    }
}

/// A filter that reads nothing of a node but its taints, its cordon and labels, with a test for which node classes agree on those.
struct PerNodeClass<Agrees, F>(Agrees, F);

impl<Agrees: Fn(&NodeClass) -> bool, F: Filter> Filter for PerNodeClass<Agrees, F> {
    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        self.1.check(node, reject);
    }

    fn treats_alike(&self, node_class: &NodeClass) -> bool {
        self.0(node_class)
    }
}

/// What a pod takes besides room.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Claims that waited for the pod, each with the existing volume that it gets, or `None` for a new one.
    pub volumes: Vec<(Arc<Pvc>, Option<Arc<PersistentVolume>>)>,
    pub devices: Vec<(Arc<ResourceClaim>, Vec<AllocatedDevice>)>,
}

/// The outcome of a plugin's pre-filter.
pub enum Prepared<'a> {
    /// Nothing to check for this pod.
    Skip,
    /// No node can pass.
    Reject(Reason),
    Check(Box<dyn Filter + 'a>),
    /// Only the nodes of these names need checking.
    Only(BTreeSet<Text>, Box<dyn Filter + 'a>),
}

impl<'a> Prepared<'a> {
    fn check(filter: impl Fn(NodeView<'_>, Reject<'_>) + 'a) -> Self {
        Self::Check(Box::new(filter))
    }

    /// For a filter that reads nothing in which the nodes of a node class differ.
    fn check_per_class(filter: impl Fn(NodeView<'_>, Reject<'_>) + 'a) -> Self {
        Self::Check(Box::new(PerNodeClass(|_: &NodeClass| true, filter)))
    }

    fn narrowed(names: Option<BTreeSet<Text>>, filter: impl Filter + 'a) -> Self {
        match names {
            Some(names) => Self::Only(names, Box::new(filter)),
            None => Self::Check(Box::new(filter)),
        }
    }

    /// A filter that gives the plugin's answer for any node, also one that the scheduler wouldn't look at.
    pub fn into_filter(self) -> Option<Box<dyn Filter + 'a>> {
        match self {
            Self::Skip => None,
            Self::Check(filter) => Some(filter),
            Self::Reject(reason) => Self::check_per_class(move |_, reject| reject(reason.clone())).into_filter(),
            Self::Only(names, filter) => Some(Box::new(Narrowed { names, filter })),
        }
    }
}

struct Narrowed<'a> {
    names: BTreeSet<Text>,
    filter: Box<dyn Filter + 'a>,
}

impl Filter for Narrowed<'_> {
    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        let mut passed = true;
        self.filter.check(node, &mut |reason| {
            passed = false;
            reject(reason);
        });
        if passed && !self.names.contains(node.name()) {
            reject(Reason::NarrowedOut);
        }
    }

    fn reserve(&self, node: &NodeInfo, placement: &mut Placement) {
        self.filter.reserve(node, placement);
    }
}

pub fn prepare<'a>(plugin: Plugin, context: &Context<'a>) -> Prepared<'a> {
    match plugin {
        Plugin::NodeUnschedulable => node_unschedulable::prepare(context),
        Plugin::NodeName => node_name::prepare(context),
        Plugin::TaintToleration => taint_toleration::prepare(context),
        Plugin::NodeAffinity => node_affinity::prepare(context),
        Plugin::NodePorts => node_ports::prepare(context),
        Plugin::NodeResourcesFit => node_resources_fit::prepare(context),
        Plugin::VolumeRestrictions => volume_restrictions::prepare(context),
        Plugin::NodeVolumeLimits => node_volume_limits::prepare(context),
        Plugin::EBSLimits | Plugin::GCEPDLimits | Plugin::AzureDiskLimits => {
            node_volume_limits::prepare_in_tree(plugin, context)
        }
        Plugin::VolumeBinding => volume_binding::prepare(context),
        Plugin::VolumeZone => volume_zone::prepare(context),
        Plugin::PodTopologySpread => pod_topology_spread::prepare(context),
        Plugin::InterPodAffinity => inter_pod_affinity::prepare(context),
        Plugin::DynamicResources => dynamic_resources::prepare(context),
        Plugin::NodeDeclaredFeatures => node_declared_features::prepare(context),
        Plugin::DefaultPreemption | Plugin::NodeResourcesBalancedAllocation | Plugin::ImageLocality => Prepared::Skip,
    }
}

/// A score from 0 to 100 for each node, or `None` if the plugin has nothing to say about the pod.
pub fn score(plugin: Plugin, context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    match plugin {
        Plugin::TaintToleration => Some(taint_toleration::score(context, nodes)),
        Plugin::NodeAffinity => node_affinity::score(context, nodes),
        Plugin::NodeResourcesFit => Some(node_resources_fit::score(context, nodes)),
        Plugin::VolumeBinding => volume_binding::score(context, nodes),
        Plugin::PodTopologySpread => pod_topology_spread::score(context, nodes),
        Plugin::InterPodAffinity => inter_pod_affinity::score(context, nodes),
        Plugin::DynamicResources => dynamic_resources::score(context, nodes),
        Plugin::NodeResourcesBalancedAllocation => balanced_allocation::score(context, nodes),
        Plugin::ImageLocality => Some(image_locality::score(context, nodes)),
        _ => None,
    }
}

/// Scales so that the largest becomes 100.
fn relative_to_largest(mut scores: Vec<i64>) -> Vec<i64> {
    if let Some(largest) = scores.iter().copied().max().filter(|largest| *largest > 0) {
        for score in &mut scores {
            *score = MAX_SCORE * *score / largest;
        }
    }
    scores
}

/// `part` as a whole percentage of a positive `whole`, rounded down.
fn percent(part: i64, whole: i64) -> i64 {
    part.checked_mul(MAX_SCORE)
        .map_or_else(|| (i128::from(part) * 100 / i128::from(whole)) as i64, |scaled| scaled / whole)
}

/// The values that all of `sets` share, or `None` if there are no sets.
fn intersection(sets: impl Iterator<Item = BTreeSet<Text>>) -> Option<BTreeSet<Text>> {
    sets.reduce(|shared, next| &shared & &next)
}
