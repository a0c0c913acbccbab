//! What is worth knowing about the taints in a pod's way.

use itertools::Itertools;

use super::equipment;
use super::root_cause::{Obstacle, Remark};
use super::stage::{Stage, is_passing};
use super::stages::{RejectedNode, distinct};
use crate::engine::{Context, Reason};
use crate::model::{Taint, Toleration};

/// The untolerated taints that reserve the node for other pods.
fn lasting<'a>(judged: &RejectedNode<'a>) -> impl Iterator<Item = &'a Taint> + use<'a> {
    judged.reasons().filter_map(|reason| match reason {
        Reason::Taint(taint) if !is_passing(reason) => Some(taint),
        _ => None,
    })
}

/// A toleration that looks meant for a taint of the `closed` nodes, and that has no use on any other node of the pod's.
pub fn near_toleration(
    context: &Context<'_>,
    closed: &[RejectedNode<'_>],
    stage: Stage,
    all: &[RejectedNode<'_>],
) -> Option<Remark> {
    let has_use = |own: &Toleration| {
        let selected = distinct(all).filter(|judged| judged.first_stage() > Some(Stage::Labels));
        selected.flat_map(|judged| &judged.node.node.spec.taints).any(|taint| own.tolerates(taint, context.features))
    };
    let pairs = distinct(closed).flat_map(lasting).unique().cartesian_product(context.pod.spec.tolerations.iter());
    let near = pairs.filter(|(taint, own)| own.nearly_tolerates(taint)).into_group_map_by(|(_, own)| *own);
    let unused = context.pod.spec.tolerations.iter().filter_map(|own| near.get(own).filter(|_| !has_use(own)));
    let (taint, toleration) =
        unused.flatten().min_by_key(|(taint, own)| strsim::osa_distance(&taint.value, &own.value))?;
    let is_all = |judged: &RejectedNode<'_>| judged.rejections.len() == 1 && lasting(judged).contains(taint);
    Some(Remark::NearToleration {
        toleration: (*toleration).clone(),
        taint: (*taint).clone(),
        decisive: stage == Stage::Closed || distinct(closed).any(is_all),
    })
}

/// What the kubelet says, where the pod has only closed nodes to go to. It often names a missing network plugin.
pub fn why_not_ready(stage: Stage, last: &[RejectedNode<'_>]) -> Option<Remark> {
    let mut closed = last.iter().filter(|_| stage == Stage::Closed);
    let (node, why) =
        closed.find_map(|judged| Some((judged.node, judged.node.node.unready()?.message.non_empty()?)))?;
    Some(Remark::NotReady { node: node.name().clone(), why: why.clone() })
}

/// Whether a taint is waiting behind the obstacle, on the nodes that the pod was evidently meant for.
pub fn next_taint(obstacle: &Obstacle, all: &[RejectedNode<'_>]) -> Option<Remark> {
    let is_meant = |judged: &&RejectedNode<'_>| match obstacle {
        Obstacle::NotAdvertised { resource, .. } => equipment::looks_equipped(judged.node, resource),
        Obstacle::NoSuchLabel { rule, hints, .. } => {
            hints.meant_value().is_some_and(|value| judged.label(&rule.key) == Some(value))
        }
        _ => false,
    };
    let meant = all.iter().filter(is_meant).collect_vec();
    let open = meant.iter().find(|judged| lasting(judged).next().is_none());
    let taint = match open {
        Some(open) => open.node.node.spec.taints.iter().find(|taint| taint.repels() && !taint.is_transient()),
        None => lasting(meant.first()?).next(),
    };
    Some(Remark::NextTaint { taint: taint?.clone(), tolerated: open.is_some() })
}
