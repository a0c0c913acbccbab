//! The placed pods, by their labels and by their rules about other pods.

use std::sync::Arc;

use itertools::{Either, Itertools};

use super::by_labels::PodsByLabels;
use super::derived::Patched;
use super::groups::{FEW_GROUPS, Groups};
use super::selector_index::SelectorIndex;
use crate::model::{LabelSelector, Pod, PodAffinity, PodTerm, Text};

/// The pod affinity and anti-affinity that placed pods of one namespace share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SharedRules {
    pub namespace: Text,
    pub pod_affinity: Arc<PodAffinity>,
    pub pod_anti_affinity: Arc<PodAffinity>,
}

impl SharedRules {
    fn of(pod: &Pod) -> Option<Self> {
        let affinity = &pod.spec.affinity;
        affinity.pod_terms().next().is_some().then(|| Self {
            namespace: pod.namespace().clone(),
            pod_affinity: affinity.pod_affinity.clone(),
            pod_anti_affinity: affinity.pod_anti_affinity.clone(),
        })
    }

    fn terms(&self) -> impl Iterator<Item = &Arc<PodTerm>> {
        self.pod_affinity.terms().chain(self.pod_anti_affinity.terms())
    }

    fn is_local(&self) -> bool {
        self.terms().all(|term| term.is_local())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placed {
    by_labels: PodsByLabels,
    /// Those whose rules stay within their own namespace, and the few others.
    by_local_rules: Groups<SharedRules, Pod>,
    by_wide_rules: Groups<SharedRules, Pod>,
    rule_index: Patched<SelectorIndex<SharedRules>, SharedRules>,
}

impl Placed {
    /// Those that have placed pods.
    pub fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.by_labels.namespaces()
    }

    pub fn selected<'a>(
        &'a self,
        namespace: &Text,
        selector: &LabelSelector,
    ) -> impl Iterator<Item = &'a Arc<Pod>> + use<'a> {
        self.by_labels.selected(namespace, selector).into_iter().flatten()
    }

    /// Those of the pod's namespace that have its very labels.
    pub(super) fn labelled_like(&self, pod: &Pod) -> &[Arc<Pod>] {
        self.by_labels.labelled_like(pod)
    }

    /// Those that have rules which may be about pods of this namespace.
    pub fn with_rules_in<'a>(&'a self, namespace: &'a Text) -> impl Iterator<Item = (&'a SharedRules, &'a [Arc<Pod>])> {
        let first = SharedRules {
            namespace: namespace.clone(),
            pod_affinity: Arc::default(),
            pod_anti_affinity: Arc::default(),
        };
        let local = self.by_local_rules.starting_at(first).take_while(move |(rules, _)| rules.namespace == *namespace);
        local.chain(self.by_wide_rules.iter())
    }

    /// Like [`Self::with_rules_in`], less most of those whose selectors don't match the pod.
    pub fn with_rules_about<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = (&'a SharedRules, &'a [Arc<Pod>])> {
        if self.by_local_rules.len() + self.by_wide_rules.len() <= FEW_GROUPS {
            return Either::Left(self.with_rules_in(pod.namespace()));
        }
        let (index, changed) = self.rule_index.get(|| self.index_rules());
        let indexed = [Some(pod.namespace()), None].into_iter().flat_map(|scope| index.candidates(scope, &pod.labels));
        let is_about = |rules: &&SharedRules| {
            (rules.namespace == *pod.namespace() || !rules.is_local())
                && rules.terms().any(|term| term.selects(&pod.labels))
        };
        let found = indexed.chain(changed).filter(is_about).sorted_by_key(|rules| (!rules.is_local(), *rules)).dedup();
        Either::Right(
            found.map(|rules| {
                (rules, if rules.is_local() { &self.by_local_rules } else { &self.by_wide_rules }.get(rules))
            }),
        )
    }

    fn index_rules(&self) -> SelectorIndex<SharedRules> {
        let mut index = SelectorIndex::new();
        for (rules, _) in self.by_local_rules.iter().chain(self.by_wide_rules.iter()) {
            for term in rules.terms() {
                if let Some(selector) = &term.label_selector {
                    index.insert(term.is_local().then_some(&rules.namespace), selector, rules.clone());
                }
            }
        }
        index
    }

    fn by_rules(&mut self, rules: &SharedRules) -> &mut Groups<SharedRules, Pod> {
        if rules.is_local() { &mut self.by_local_rules } else { &mut self.by_wide_rules }
    }

    // A group that has gone may stay in an index, as looking it up finds no pods.
    pub(super) fn insert(&mut self, pod: &Arc<Pod>) {
        self.by_labels.insert(pod);
        if let Some(rules) = SharedRules::of(pod) {
            let groups = self.by_rules(&rules);
            let before = groups.len();
            groups.insert(rules.clone(), pod);
            if groups.len() > before {
                self.rule_index.note_change(&rules);
            }
        }
    }

    pub(super) fn remove(&mut self, pod: &Arc<Pod>) {
        self.by_labels.remove(pod);
        if let Some(rules) = SharedRules::of(pod) {
            self.by_rules(&rules).remove(&rules, pod);
            self.rule_index.note_removal();
        }
    }
}
