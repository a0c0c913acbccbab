//! Ruling nodes out in stages, from where a pod could ever run to where there is room right now.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::label_fault::{LabelFault, label_fault};
use super::rejected::{Cut, Group, RejectedNode, Unlisted, distinct, groups, judge_all, names};
use super::stage::{Likeness, Stage};
use crate::cluster::NodeSet;
use crate::engine::{Context, Evaluation, Outcome, Reason};

/// Each need costs a pass over the nodes, and no sentence can hold more.
const MAX_NEEDS: usize = 8;

/// The nodes that get furthest, and what stops the pod there.
pub struct Scene<'a> {
    pub context: &'a Context<'a>,
    pub outcome: &'a Outcome,
    /// The stage at which the last nodes fall away.
    pub stage: Stage,
    pub last: Vec<RejectedNode<'a>>,
    pub all: Vec<RejectedNode<'a>>,
    /// The stages that ruled out some nodes before.
    pub cuts: Vec<Cut>,
    /// Of `last`, the largest first.
    pub groups: Vec<Group>,
    /// At [`Stage::Labels`].
    pub label_fault: Option<LabelFault>,
    /// At the stages of volumes and capabilities: what `last` lack, each with the nodes that have it.
    pub needs: Vec<(&'a Reason, NodeSet)>,
}

impl<'a> Scene<'a> {
    pub fn new(context: &'a Context<'a>, evaluation: &'a Evaluation) -> Self {
        let outcome = &evaluation.outcome;
        let all =
            if matches!(outcome, Outcome::Aborted(_)) { Vec::new() } else { judge_all(context.cluster, evaluation) };
        let mut by_stage = BTreeMap::<Stage, Vec<RejectedNode<'_>>>::new();
        for judged in &all {
            by_stage.entry(judged.first_stage().unwrap_or(Stage::Room)).or_default().push(*judged);
        }
        let (stage, last) = by_stage.pop_last().unwrap_or((Stage::Pod, Vec::new()));

        let mut cuts = Vec::new();
        let mut left = names(&last);
        for (stage, ruled_out) in by_stage.iter().rev() {
            cuts.insert(0, Cut { stage: *stage, groups: groups(ruled_out), left: left.clone() });
            for judged in ruled_out {
                left.add(judged.node.name());
            }
        }

        let needs =
            if matches!(stage, Stage::Volumes | Stage::Capabilities) { needs(stage, &last, &all) } else { Vec::new() };
        // What no node has at all outweighs whatever else the nodes lack.
        let groups = match needs.iter().find(|(_, having)| having.count == 0) {
            Some((need, _)) => vec![Group {
                reason: (*need).clone(),
                nodes: names(&last),
                otherwise_fit: 0,
                unlisted: Unlisted::default(),
            }],
            None => groups(&last),
        };
        let label_fault = if stage == Stage::Labels { label_fault(context) } else { None };
        Self { context, outcome, stage, last, all, cuts, groups, label_fault, needs }
    }

    /// Of the largest group.
    pub fn reason(&self) -> Option<&Reason> {
        self.groups.first().map(|group| &group.reason)
    }

    /// [`Self::reason`], if the last nodes fall away at this stage.
    pub fn reason_at(&self, stage: Stage) -> Option<&Reason> {
        self.reason().filter(|_| self.stage == stage)
    }

    /// What the pod needs of its node, and no node has.
    pub fn unmet_need(&self) -> Option<&'a Reason> {
        self.needs.iter().find(|(_, having)| having.count == 0).map(|(need, _)| *need)
    }

    /// The nodes that don't give a reason like this one.
    pub fn without(&self, reason: &Reason) -> NodeSet {
        without(reason, &self.all)
    }

    /// Whether any pod on the last nodes has a lower priority.
    pub fn outranks_some(&self) -> bool {
        self.context.cluster.summaries().iter().zip(&self.all).any(|(summary, judged)| {
            summary.lowest_priority < self.context.pod.priority()
                && judged.first_stage().unwrap_or(Stage::Room) == self.stage
        })
    }
}

fn needs<'a>(stage: Stage, last: &[RejectedNode<'a>], all: &[RejectedNode<'a>]) -> Vec<(&'a Reason, NodeSet)> {
    let needs = distinct(last).flat_map(|judged| judged.at(stage)).unique_by(|reason| Likeness::of(reason));
    needs.take(MAX_NEEDS).map(|need| (need, without(need, all))).collect()
}

fn without(reason: &Reason, all: &[RejectedNode<'_>]) -> NodeSet {
    names(all.iter().filter(|judged| !judged.reasons().any(|other| Likeness::of(other) == Likeness::of(reason))))
}
