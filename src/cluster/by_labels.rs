//! Pods by their namespaces and labels.

use std::sync::Arc;

use imbl::OrdMap;
use itertools::Itertools;

use super::derived::Patched;
use super::groups::{FEW_GROUPS, Groups};
use super::selector_index::PairIndex;
use crate::model::{LabelSelector, Labels, Pod, Text};

/// The pods of one namespace by label set, so that a selector is matched once for all replicas.
#[derive(Clone, Debug, Default, PartialEq)]
struct OfNamespace {
    groups: Groups<Labels, Pod>,
    index: Patched<PairIndex<Labels>, Labels>,
}

impl OfNamespace {
    fn selected<'a>(&'a self, selector: &LabelSelector) -> Vec<&'a [Arc<Pod>]> {
        let narrowed = || {
            let (index, changed) =
                self.index.get(|| PairIndex::new(self.groups.iter().map(|(labels, _)| (labels, labels.clone()))));
            let candidates = index.candidates(selector, self.groups.len().div_ceil(4))?.into_iter().chain(changed);
            let matching = candidates.filter(|labels| selector.matches(labels)).sorted().dedup();
            Some(matching.map(|labels| self.groups.get(labels)).collect())
        };
        let scanned = || self.groups.iter().filter(|(own, _)| selector.matches(own)).map(|(_, pods)| pods).collect();
        (self.groups.len() > FEW_GROUPS).then(narrowed).flatten().unwrap_or_else(scanned)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodsByLabels(OrdMap<Text, OfNamespace>);

impl PodsByLabels {
    /// Those that have any of the pods.
    pub fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.0.keys()
    }

    /// In groups with equal labels, of which some may be empty.
    pub fn selected(&self, namespace: &Text, selector: &LabelSelector) -> Vec<&[Arc<Pod>]> {
        self.0.get(namespace).map(|own| own.selected(selector)).unwrap_or_default()
    }

    /// Those of the pod's namespace that have its very labels.
    pub fn labelled_like(&self, pod: &Pod) -> &[Arc<Pod>] {
        self.0.get(pod.namespace()).map_or(&[], |own| own.groups.get(&pod.labels))
    }

    pub fn insert(&mut self, pod: &Arc<Pod>) {
        let own = self.0.entry(pod.namespace().clone()).or_default();
        let before = own.groups.len();
        own.groups.insert(pod.labels.clone(), pod);
        if own.groups.len() > before {
            own.index.note_change(&pod.labels);
        }
    }

    // A group that has gone may stay in the index, as looking it up finds no pods.
    pub fn remove(&mut self, pod: &Arc<Pod>) {
        let Some(own) = self.0.get_mut(pod.namespace()) else { return };
        own.groups.remove(&pod.labels, pod);
        own.index.note_removal();
        if own.groups.is_empty() {
            self.0.remove(pod.namespace());
        }
    }
}
