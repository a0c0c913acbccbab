//! Nodes with their rejections, alone and in groups.

use foldhash::HashMap;
use itertools::Itertools;

use super::stage::{Likeness, Stage, is_passing};
use crate::cluster::{Cluster, NodeClass, NodeInfo, NodeSet};
use crate::engine::{Evaluation, Reason, Rejection, RejectionClass};
use crate::model::{OrderBy, Resource, Taint, Text};

/// Of the groups with a lasting taint: so many of those with a node that would otherwise fit, and so many of the others.
const MAX_TAINT_GROUPS: usize = 16;

/// Nodes that are ruled out for a like reason.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub reason: Reason,
    pub nodes: NodeSet,
    /// How many of them nothing else rules out.
    pub otherwise_fit: usize,
    /// What is told along with it, where each of very many nodes has a taint of its own.
    pub unlisted: Unlisted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unlisted {
    pub taints: usize,
    pub nodes: usize,
}

/// A group before it is known whether it is kept.
struct Tally<'a> {
    reason: &'a Reason,
    names: [Option<&'a Text>; NodeSet::MAX_NAMES],
    count: usize,
    otherwise_fit: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub stage: Stage,
    /// The largest first.
    pub groups: Vec<Group>,
    pub left: NodeSet,
}

/// A node with its rejections.
#[derive(Clone, Copy)]
pub struct RejectedNode<'a> {
    pub node: &'a NodeInfo,
    pub rejections: &'a [Rejection],
    node_class: &'a NodeClass,
    /// The same for nodes of one node class with the same rejections.
    class: usize,
    first_stage: Option<Stage>,
}

impl<'a> RejectedNode<'a> {
    pub fn reasons(self) -> impl Iterator<Item = &'a Reason> {
        self.rejections.iter().map(|rejection| &rejection.reason)
    }

    pub fn at(self, stage: Stage) -> impl Iterator<Item = &'a Reason> {
        self.reasons().filter(move |reason| Stage::of(reason) == stage)
    }

    pub fn first_stage(self) -> Option<Stage> {
        self.first_stage
    }

    /// Asks the node class if it can, which is quicker than visiting each node.
    pub fn label(self, key: &Text) -> Option<&'a Text> {
        if self.node_class.agrees_on(key) { self.node_class.example() } else { self.node }.labels().get(key)
    }

    pub fn allocatable(self, resource: &Resource) -> i64 {
        self.node_class.example().allocatable.get(resource)
    }
}

/// The first node of each class. They stand for all in a question about rejections, taints or sizes.
pub fn distinct<'a, 'j>(nodes: &'j [RejectedNode<'a>]) -> impl Iterator<Item = &'j RejectedNode<'a>> + Clone {
    // Classes are numbered in the order of their first nodes.
    let mut next = 0;
    nodes.iter().filter(move |judged| {
        let is_new = judged.class >= next;
        next = next.max(judged.class + 1);
        is_new
    })
}

pub fn names<'a>(nodes: impl IntoIterator<Item = &'a RejectedNode<'a>>) -> NodeSet {
    nodes.into_iter().map(|judged| judged.node.name()).collect()
}

/// Each node goes under the first reason of its first stage, and under a lasting taint rather than a passing one.
pub fn groups<'a>(nodes: impl IntoIterator<Item = &'a RejectedNode<'a>>) -> Vec<Group> {
    let mut tallies = tallies(nodes);
    tallies.order_by(|tally| std::cmp::Reverse(tally.count));
    let mut groups = Vec::<Group>::new();
    let (mut taint_groups, mut last_taint_group) = ([0, 0], None);
    for Tally { reason, names, count, otherwise_fit } in tallies {
        if matches!(reason, Reason::Taint(_)) && !is_passing(reason) {
            let listed = &mut taint_groups[usize::from(otherwise_fit > 0)];
            if let Some(last) = last_taint_group.filter(|_| *listed == MAX_TAINT_GROUPS) {
                let Group { unlisted, .. } = &mut groups[last];
                *unlisted = Unlisted { taints: unlisted.taints + 1, nodes: unlisted.nodes + count };
                continue;
            }
            *listed += 1;
            last_taint_group = Some(groups.len());
        }
        let nodes = NodeSet { count, ..names.into_iter().flatten().collect() };
        groups.push(Group { reason: reason.clone(), nodes, otherwise_fit, unlisted: Unlisted::default() });
    }
    groups
}

fn tallies<'a>(nodes: impl IntoIterator<Item = &'a RejectedNode<'a>>) -> Vec<Tally<'a>> {
    let mut tallies = Vec::<Tally<'_>>::new();
    let mut positions = HashMap::default();
    let mut of_class = Vec::new();
    for judged in nodes {
        if of_class.len() <= judged.class {
            of_class.resize(judged.class + 1, None);
        }
        let first = || judged.at(judged.first_stage?).min_by(|a, b| is_passing(a).cmp(&is_passing(b)));
        if of_class[judged.class].is_none()
            && let Some(reason) = first()
        {
            let index = *positions.entry(Likeness::of(reason)).or_insert_with(|| {
                tallies.push(Tally { reason, names: Default::default(), count: 0, otherwise_fit: 0 });
                tallies.len() - 1
            });
            // One trouble, such as a node going down, brings several passing taints.
            let is_one_trouble = || judged.rejections.iter().rev().all(|own| is_passing(&own.reason));
            of_class[judged.class] = Some((index, judged.rejections.len() == 1 || is_one_trouble()));
        }
        let Some((index, is_all)) = of_class[judged.class] else { continue };
        let tally = &mut tallies[index];
        if let Some(slot) = tally.names.get_mut(tally.count) {
            *slot = Some(judged.node.name());
        }
        tally.count += 1;
        tally.otherwise_fit += usize::from(is_all);
    }
    tallies
}

pub fn judge_all<'a>(cluster: &'a Cluster, evaluation: &'a Evaluation) -> Vec<RejectedNode<'a>> {
    let classes =
        evaluation.classes().iter().enumerate().map(|(class, RejectionClass { first, rejections, .. })| RejectedNode {
            node: &cluster.nodes()[*first],
            rejections,
            node_class: cluster.node_classes().get(cluster.summaries()[*first].node_class),
            class,
            first_stage: rejections.iter().map(|rejection| Stage::of(&rejection.reason)).min(),
        });
    let classes = classes.collect_vec();
    cluster
        .nodes()
        .iter()
        .zip(evaluation.class_of())
        .map(|(node, class)| RejectedNode { node, ..classes[*class] })
        .collect()
}

/// The untolerated taints that reserve the node for other pods.
pub fn lasting_taints<'a>(judged: &RejectedNode<'a>) -> impl Iterator<Item = &'a Taint> + use<'a> {
    judged.reasons().filter_map(|reason| match reason {
        Reason::Taint(taint) if !is_passing(reason) => Some(taint),
        _ => None,
    })
}

pub fn untolerated<'a>(judged: &RejectedNode<'a>) -> impl Iterator<Item = &'a Taint> + use<'a> {
    judged.reasons().filter_map(|reason| if let Reason::Taint(taint) = reason { Some(taint) } else { None })
}
