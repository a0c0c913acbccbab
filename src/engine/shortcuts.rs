//! Answers for a node that spare most filters, and often any look at the node itself.
//!
//! They always equal those of [`SchedulingCycle::rejections`], which asks every filter.

use super::cycle::{ClassResult, PreparedFilter, SchedulingCycle};
use super::plugins::Plugin;
use super::rejection::Rejection;
use super::view::NodeView;
use crate::cluster::{NodeInfo, NodeSummary};

impl SchedulingCycle<'_> {
    pub(super) fn class_result(&self, node_class: usize) -> &ClassResult {
        self.class_results[node_class].get_or_init(|| {
            let node_class = self.context.cluster.node_classes().get(node_class);
            let mut class_result = ClassResult { rejections: Vec::new(), individual: Vec::new(), is_closed: false };
            for (index, prepared) in self.filters.iter().enumerate() {
                if prepared.filter.treats_alike(node_class) {
                    prepared.check(NodeView::of(node_class.example()), &mut class_result.rejections);
                } else {
                    class_result.individual.push(index);
                    class_result.is_closed |= prepared.filter.rules_out(node_class);
                }
            }
            class_result.is_closed |= !class_result.rejections.is_empty();
            Box::new(class_result)
        })
    }

    pub(super) fn position_of(&self, plugin: Plugin) -> Option<usize> {
        self.filters.iter().position(|prepared| prepared.plugin == plugin)
    }

    /// Adds what the filters find that the node class's verdict leaves open.
    pub(super) fn check_individually(
        &self,
        class_result: &ClassResult,
        node: &NodeInfo,
        summary: &NodeSummary,
        found: &mut Vec<Rejection>,
    ) {
        let node_class = self.context.cluster.node_classes().get(summary.node_class);
        for prepared in class_result.individual.iter().map(|index| &self.filters[*index]) {
            let reject = &mut |reason| found.push(Rejection { plugin: prepared.plugin, reason });
            if !prepared.filter.check_by_summary(summary, node_class, reject) {
                prepared.check(NodeView::of(node), found);
            }
        }
    }

    /// Whether the pod fits the node at a position, or `fuller`, which is that node with more pods.
    pub(super) fn admits_at(&self, index: usize, fuller: Option<&NodeInfo>) -> bool {
        let cluster = self.context.cluster;
        let summary = &cluster.summaries()[index];
        let is_full = |prepared: &PreparedFilter<'_>| prepared.filter.passes_by_summary(summary) == Some(false);
        // A class whose nodes are all full is never judged.
        if self.class_results[summary.node_class].get().is_none() && self.filters.iter().any(is_full) {
            return false;
        }
        let class_result = self.class_result(summary.node_class);
        let individual = || class_result.individual.iter().map(|index| &self.filters[*index]);
        if class_result.is_closed || individual().any(is_full) {
            return false;
        }
        let node = || fuller.unwrap_or_else(|| &cluster.nodes()[index]);
        if self.is_special(index) {
            return self.admits(node(), &[]);
        }
        individual().all(|PreparedFilter { filter, .. }| {
            (fuller.is_none() && filter.passes_by_summary(summary) == Some(true)) || filter.passes(NodeView::of(node()))
        })
    }
}
