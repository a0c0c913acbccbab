//! Finds a blockage by ruling nodes out in stages, from where a pod could ever run to where there is room right now.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Blockage, Cut, Group, Likeness, Note, Obstacle, Stage, is_passing};
use super::{claims, equipment, labels, neighbours, requests, room, taints};
use crate::analysis::NodeSet;
use crate::cluster::{Cluster, Cohort, NodeInfo};
use crate::engine::{Class, Context, Evaluation, Outcome, Reason, Rejection};
use crate::model::{Pod, Resource, Text};

/// A node with its rejections.
#[derive(Clone, Copy)]
pub(super) struct Judged<'a> {
    pub node: &'a NodeInfo,
    pub rejections: &'a [Rejection],
    cohort: &'a Cohort,
    /// The same for nodes of one cohort with the same rejections.
    class: usize,
    first_stage: Option<Stage>,
}

impl<'a> Judged<'a> {
    pub fn reasons(self) -> impl Iterator<Item = &'a Reason> {
        self.rejections.iter().map(|rejection| &rejection.reason)
    }

    pub fn at(self, stage: Stage) -> impl Iterator<Item = &'a Reason> {
        self.reasons().filter(move |reason| Stage::of(reason) == stage)
    }

    pub fn first_stage(self) -> Option<Stage> {
        self.first_stage
    }

    /// Asks the cohort if it can, which is quicker than visiting each node.
    pub fn label(self, key: &Text) -> Option<&'a Text> {
        if self.cohort.agrees_on(key) { self.cohort.example() } else { self.node }.labels().get(key)
    }

    pub fn allocatable(self, resource: &Resource) -> i64 {
        self.cohort.example().allocatable.get(resource)
    }
}

/// The first node of each class. They stand for all in a question about rejections, taints or sizes.
pub(super) fn distinct<'a, 'j>(nodes: &'j [Judged<'a>]) -> impl Iterator<Item = &'j Judged<'a>> + Clone {
    // Classes are numbered in the order of their first nodes.
    let mut next = 0;
    nodes.iter().filter(move |judged| {
        let is_new = judged.class >= next;
        next = next.max(judged.class + 1);
        is_new
    })
}

pub(super) fn names<'a>(nodes: impl IntoIterator<Item = &'a Judged<'a>>) -> NodeSet {
    nodes.into_iter().map(|judged| judged.node.name()).collect()
}

/// Each node goes under the first reason of its first stage, and under a lasting taint rather than a passing one.
pub(super) fn groups<'a>(nodes: impl IntoIterator<Item = &'a Judged<'a>>) -> Vec<Group> {
    let (mut groups, mut positions, mut of_class) = (Vec::<Group>::new(), HashMap::default(), Vec::new());
    for judged in nodes {
        if of_class.len() <= judged.class {
            of_class.resize(judged.class + 1, None);
        }
        if of_class[judged.class].is_none()
            && let Some(reason) = judged.reasons().min_by_key(|reason| (Stage::of(reason), is_passing(reason)))
        {
            let at = *positions.entry(Likeness::of(reason)).or_insert_with(|| {
                groups.push(Group { reason: reason.clone(), nodes: NodeSet::default(), otherwise_fit: 0 });
                groups.len() - 1
            });
            // One trouble, such as a node going down, brings several passing taints.
            of_class[judged.class] = Some((at, judged.rejections.len() == 1 || judged.reasons().all(is_passing)));
        }
        let Some((at, is_all)) = of_class[judged.class] else { continue };
        groups[at].nodes.add(judged.node.name());
        groups[at].otherwise_fit += usize::from(is_all);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.nodes.count));
    groups
}

fn judge_all<'a>(cluster: &'a Cluster, evaluation: &'a Evaluation) -> Vec<Judged<'a>> {
    let classes = evaluation.classes().iter().enumerate().map(|(class, Class { first, rejections, .. })| Judged {
        node: &cluster.nodes()[*first],
        rejections,
        cohort: cluster.cohorts().get(cluster.glances()[*first].cohort),
        class,
        first_stage: rejections.iter().map(|rejection| Stage::of(&rejection.reason)).min(),
    });
    let classes = classes.collect_vec();
    cluster.nodes().iter().zip(evaluation.class_of()).map(|(node, class)| Judged { node, ..classes[*class] }).collect()
}

pub(super) fn blockage(context: &Context<'_>, evaluation: &Evaluation) -> Blockage {
    let alone =
        |obstacle| Blockage { cuts: Vec::new(), stage: Stage::Pod, obstacle, notes: Vec::new(), outranks_some: false };
    if let Outcome::Aborted(error) = &evaluation.outcome {
        return alone(Obstacle::Aborted(error.as_str().into()));
    }
    let all = judge_all(context.cluster, evaluation);
    let mut by_stage = BTreeMap::<Stage, Vec<Judged<'_>>>::new();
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
        neighbours::rollout(context, stage, &last, &cuts).map(Note::Rollout),
        closed.and_then(|closed| taints::near_toleration(context, closed, stage, &all)),
        taints::why_not_ready(stage, &last),
        taints::next_taint(&obstacle, &all),
    ];
    let mut glances = context.cluster.glances().iter().zip(&all);
    let outranks_some = glances.any(|(glance, judged)| {
        glance.lowest_priority < context.pod.priority() && judged.first_stage().unwrap_or(Stage::Room) == stage
    });
    Blockage { cuts, stage, obstacle, notes: notes.into_iter().flatten().collect(), outranks_some }
}

/// What stops the pod on `last`, the nodes that got furthest.
fn obstacle(context: &Context<'_>, stage: Stage, last: &[Judged<'_>], all: &[Judged<'_>], cuts: &[Cut]) -> Obstacle {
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
fn terminating(last: &[Judged<'_>], pod: &Pod) -> Option<Note> {
    let nominated = pod.notes().nominated_node.iter();
    let nominated = nominated.filter_map(|name| last.iter().find(|judged| judged.node.name() == name));
    nominated.chain(last).find_map(|judged| {
        let residents = || if judged.node.totals.terminating > 0 { judged.node.residents() } else { &[] };
        let leaving = || residents().iter().filter(|resident| resident.pod.is_terminating());
        let mut pods: Vec<&Arc<Pod>> = Vec::new();
        for reason in judged.reasons() {
            if let Reason::Short { resource, request, free, .. } = reason {
                let holding = || leaving().filter(|resident| resident.demand.requests.get(resource) > 0);
                let released =
                    holding().fold(*free, |sum, resident| sum.saturating_add(resident.demand.requests.get(resource)));
                (released >= *request).then(|| pods.extend(holding().map(|resident| &resident.pod)))?;
            } else {
                pods.push(reason.blocker().filter(|blocker| blocker.is_terminating())?);
            }
        }
        let pods = pods.into_iter().unique_by(|pod| &pod.key).cloned().collect_vec();
        (!pods.is_empty()).then(|| Note::Terminating { pods, node: judged.node.name().clone() })
    })
}
