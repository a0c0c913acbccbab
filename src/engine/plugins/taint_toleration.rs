//! `TaintToleration`: taints that keep a pod off a node, or make the node a last resort.

use super::{MAX_SCORE, Prepared, relative_to_largest};
use crate::cluster::NodeInfo;
use crate::engine::cycle::Context;
use crate::engine::reason::Reason;
use crate::model::{Effect, Taint};

pub fn untolerated<'n>(context: &Context<'n>, node: &'n NodeInfo) -> impl Iterator<Item = &'n Taint> + use<'n> {
    let Context { pod, features, .. } = *context;
    node.node.spec.taints.iter().filter(move |taint| !taint.is_tolerated(&pod.spec.tolerations, features))
}

pub fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let context = context.clone();
    Prepared::check_per_class(move |node, reject| {
        for taint in untolerated(&context, node.info).filter(|taint| taint.repels()) {
            reject(Reason::Taint(taint.timeless()));
        }
    })
}

pub fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Vec<i64> {
    let soft = |node: &&NodeInfo| {
        untolerated(context, node).map(|taint| i64::from(taint.effect == Effect::PreferNoSchedule)).sum()
    };
    relative_to_largest(nodes.iter().map(soft).collect()).into_iter().map(|share| MAX_SCORE - share).collect()
}
