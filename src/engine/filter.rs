//! A plugin's filter, once it is prepared for a pod.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::reason::Reason;
use super::view::NodeView;
use crate::cluster::{NodeClass, NodeInfo, NodeSummary};
use crate::model::{AllocatedDevice, LabelSelector, PersistentVolume, Pod, Pvc, ResourceClaim, Text};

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

    /// Whether every node of the node class is sure to fail, though not all in the same way.
    fn rules_out(&self, _node_class: &NodeClass) -> bool {
        false
    }

    /// Whether the node passes, if that much of it tells. A node that fails here fails with more pods too.
    fn passes_by_summary(&self, _summary: &NodeSummary) -> Option<bool> {
        None
    }

    /// Does what [`Self::check`] would and returns true, if that much of the node tells all that it would find.
    fn check_by_summary(&self, summary: &NodeSummary, _node_class: &NodeClass, _reject: Reject<'_>) -> bool {
        self.passes_by_summary(summary) == Some(true)
    }

    /// Selectors that each match every node that can pass.
    fn demanded_labels(&self) -> Vec<LabelSelector> {
        Vec::new()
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

/// A filter that reads nothing of a node but its taints, its cordon and labels, with a test for which node classes
/// agree on those.
pub struct PerNodeClass<Agrees, F>(pub Agrees, pub F);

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
    pub fn check(filter: impl Fn(NodeView<'_>, Reject<'_>) + 'a) -> Self {
        Self::Check(Box::new(filter))
    }

    /// For a filter that reads nothing in which the nodes of a node class differ.
    pub fn check_per_class(filter: impl Fn(NodeView<'_>, Reject<'_>) + 'a) -> Self {
        Self::Check(Box::new(PerNodeClass(|_: &NodeClass| true, filter)))
    }

    pub fn narrowed(names: Option<BTreeSet<Text>>, filter: impl Filter + 'a) -> Self {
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

/// The values that all of `sets` share, or `None` if there are no sets.
pub fn intersection(sets: impl Iterator<Item = BTreeSet<Text>>) -> Option<BTreeSet<Text>> {
    sets.reduce(|shared, next| &shared & &next)
}
