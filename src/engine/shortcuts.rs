//! Answers for a node that spare most filters, and often any look at the node itself.
//!
//! They always equal those of [`Attempt::rejections`], which asks every filter.

use super::view::NodeView;
use super::{Attempt, Plugin, Rejection};
use crate::cluster::{Glance, NodeInfo};

/// What the filters say of a whole cohort.
pub(super) struct Verdict {
    /// From the filters that treat its nodes alike.
    pub rejections: Vec<Rejection>,
    /// The positions of the other filters.
    individual: Vec<usize>,
}

impl Attempt<'_> {
    pub(super) fn verdict(&self, cohort: usize) -> &Verdict {
        self.verdicts[cohort].get_or_init(|| {
            let cohort = self.context.cluster.cohorts().get(cohort);
            let mut verdict = Verdict { rejections: Vec::new(), individual: Vec::new() };
            for (at, stage) in self.stages.iter().enumerate() {
                if stage.filter.treats_alike(cohort) {
                    stage.check(NodeView::of(cohort.example()), &mut verdict.rejections);
                } else {
                    verdict.individual.push(at);
                }
            }
            verdict
        })
    }

    pub(super) fn stage_of(&self, plugin: Plugin) -> Option<usize> {
        self.stages.iter().position(|stage| stage.plugin == plugin)
    }

    /// Adds what the filters find that the cohort's verdict leaves open.
    pub(super) fn check_individually(
        &self,
        verdict: &Verdict,
        node: &NodeInfo,
        glance: &Glance,
        found: &mut Vec<Rejection>,
    ) {
        for stage in verdict.individual.iter().map(|at| &self.stages[*at]) {
            if stage.filter.at_a_glance(glance) != Some(true) {
                stage.check(NodeView::of(node), found);
            }
        }
    }

    /// Whether the pod fits the node at a position, or `fuller`, which is that node with more pods.
    pub(super) fn admits_at(&self, at: usize, fuller: Option<&NodeInfo>) -> bool {
        let cluster = self.context.cluster;
        let glance = &cluster.glances()[at];
        let verdict = self.verdict(glance.cohort);
        let filters = || verdict.individual.iter().map(|at| &self.stages[*at].filter);
        if !verdict.rejections.is_empty() || filters().any(|filter| filter.at_a_glance(glance) == Some(false)) {
            return false;
        }
        let node = || fuller.unwrap_or_else(|| &cluster.nodes()[at]);
        if self.is_special(at) {
            return self.admits(node(), &[]);
        }
        filters().all(|filter| {
            (fuller.is_none() && filter.at_a_glance(glance) == Some(true)) || filter.passes(NodeView::of(node()))
        })
    }
}
