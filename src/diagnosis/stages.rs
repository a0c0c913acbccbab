//! Finds a root cause by ruling nodes out in stages, from where a pod could ever run to where there is room right now.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::root_cause::{Cut, Group, Obstacle, Remark, RootCause};
use super::stage::{Likeness, Stage, is_passing};
use super::{claims, equipment, labels, neighbours, requests, room, taints};
use crate::cluster::{Cluster, NodeClass, NodeInfo, NodeSet};
use crate::engine::{Context, Evaluation, Outcome, Reason, Rejection, RejectionClass};
use crate::model::{Pod, Resource, Text};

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
    let (mut groups, mut positions, mut of_class) = (Vec::<Group>::new(), HashMap::default(), Vec::new());
    for judged in nodes {
        if of_class.len() <= judged.class {
            of_class.resize(judged.class + 1, None);
        }
        if of_class[judged.class].is_none()
            && let Some(reason) = judged.reasons().min_by_key(|reason| (Stage::of(reason), is_passing(reason)))
        {
            let index = *positions.entry(Likeness::of(reason)).or_insert_with(|| {
                groups.push(Group { reason: reason.clone(), nodes: NodeSet::default(), otherwise_fit: 0 });
                groups.len() - 1
            });
            // One trouble, such as a node going down, brings several passing taints.
            of_class[judged.class] = Some((index, judged.rejections.len() == 1 || judged.reasons().all(is_passing)));
        }
        let Some((index, is_all)) = of_class[judged.class] else { continue };
        groups[index].nodes.add(judged.node.name());
        groups[index].otherwise_fit += usize::from(is_all);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.nodes.count));
    groups
}

fn judge_all<'a>(cluster: &'a Cluster, evaluation: &'a Evaluation) -> Vec<RejectedNode<'a>> {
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

pub fn root_cause(context: &Context<'_>, evaluation: &Evaluation) -> RootCause {
    let alone =
        |obstacle| RootCause { cuts: Vec::new(), stage: Stage::Pod, obstacle, notes: Vec::new(), outranks_some: false };
    if let Outcome::Aborted(error) = &evaluation.outcome {
        return alone(Obstacle::Aborted(error.as_str().into()));
    }
    let all = judge_all(context.cluster, evaluation);
    let mut by_stage = BTreeMap::<Stage, Vec<RejectedNode<'_>>>::new();
    for judged in &all {
        by_stage.entry(judged.first_stage().unwrap_or(Stage::Room)).or_default().push(*judged);
    }
    let Some((stage, last)) = by_stage.pop_last() else { return alone(Obstacle::NoNodes) };

    let (mut cuts, mut left) = (Vec::new(), names(&last));
    for (stage, ruled_out) in by_stage.iter().rev() {
        cuts.insert(0, Cut { stage: *stage, groups: groups(ruled_out), left: left.clone() });
        for judged in ruled_out {
            left.add(judged.node.name());
        }
    }
    let obstacle = obstacle(context, stage, &last, &all, &cuts);
    let closed = if stage == Stage::Closed { Some(&last) } else { by_stage.get(&Stage::Closed) };
    let notes = [
        labels::other_terms(context, &obstacle),
        claims::near_volume(context, &obstacle),
        requests::makeup(context, &obstacle),
        room::beside_daemons(&obstacle, &last, context.pod),
        terminating(&last, context.pod),
        neighbours::rollout(context, stage, &last, &cuts).map(Remark::Rollout),
        closed.and_then(|closed| taints::near_toleration(context, closed, stage, &all)),
        taints::why_not_ready(stage, &last),
        taints::next_taint(&obstacle, &all),
    ];
    let mut summaries = context.cluster.summaries().iter().zip(&all);
    let outranks_some = summaries.any(|(summary, judged)| {
        summary.lowest_priority < context.pod.priority() && judged.first_stage().unwrap_or(Stage::Room) == stage
    });
    RootCause { cuts, stage, obstacle, notes: notes.into_iter().flatten().collect(), outranks_some }
}

/// What stops the pod on `last`, the nodes that got furthest.
fn obstacle(
    context: &Context<'_>,
    stage: Stage,
    last: &[RejectedNode<'_>],
    all: &[RejectedNode<'_>],
    cuts: &[Cut],
) -> Obstacle {
    let groups = groups(last);
    let Some(first) = groups.first().map(|group| group.reason.clone()) else { return Obstacle::NoNodes };
    let specific = match stage {
        Stage::Pod => Some(claims::obstacle(context, first)),
        Stage::Labels => labels::obstacle(context),
        Stage::Volumes | Stage::Equipment => equipment::obstacle(context, stage, last, all, cuts),
        Stage::Size => requests::too_large(context, last, all),
        Stage::Affinity => neighbours::no_neighbour(context, &first),
        Stage::AntiAffinity => neighbours::repelled(context, last, &groups),
        Stage::Spread => neighbours::skewed(&first, all),
        Stage::Room => room::no_room(context, last).map(Obstacle::NoRoom),
        Stage::Closed | Stage::Taken => None,
    };
    specific.unwrap_or(Obstacle::Rejected(stage, groups))
}

/// Pods that are on their way out and that are all that stands between the pod and one node.
fn terminating(last: &[RejectedNode<'_>], pod: &Pod) -> Option<Remark> {
    let nominated = pod.status().nominated_node.iter();
    let nominated = nominated.filter_map(|name| last.iter().find(|judged| judged.node.name() == name));
    nominated.chain(last).find_map(|judged| {
        let pod_infos = || if judged.node.totals.terminating > 0 { judged.node.pod_infos() } else { &[] };
        let leaving = || pod_infos().iter().filter(|pod_info| pod_info.pod.is_terminating());
        let mut pods: Vec<&Arc<Pod>> = Vec::new();
        for reason in judged.reasons() {
            if let Reason::Short { resource, request, free, .. } = reason {
                let holding = || leaving().filter(|pod_info| pod_info.resources.requests.get(resource) > 0);
                let released = holding()
                    .fold(*free, |sum, pod_info| sum.saturating_add(pod_info.resources.requests.get(resource)));
                (released >= *request).then(|| pods.extend(holding().map(|pod_info| &pod_info.pod)))?;
            } else {
                pods.push(reason.blocking_pod().filter(|blocking_pod| blocking_pod.is_terminating())?);
            }
        }
        let pods = pods.into_iter().unique_by(|pod| &pod.key).cloned().collect_vec();
        (!pods.is_empty()).then(|| Remark::Terminating { pods, node: judged.node.name().clone() })
    })
}
