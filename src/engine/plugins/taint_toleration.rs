//! `TaintToleration`: taints that keep a pod off a node, or make the node a last resort.

use super::scoring::{MAX_SCORE, relative_to_largest};
use crate::cluster::NodeInfo;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Scoring, Topic, reads_nothing_else};
use crate::engine::filter::Prepared;
use crate::engine::reason::Reason;
use crate::model::{Effect, Kind, Taint};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::None,
        scope: FilterScope::Node,
        topic: Topic::Taint,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node],
        phrases: &["taint"],
    }),
    score: Some(Scoring { score, title: "TAINT" }),
    weight: 3,
    ..Descriptor::BLANK
};

pub fn untolerated<'n>(context: &Context<'n>, node: &'n NodeInfo) -> impl Iterator<Item = &'n Taint> + use<'n> {
    let Context { pod, features, .. } = *context;
    node.node.spec.taints.iter().filter(move |taint| !taint.is_tolerated(&pod.spec.tolerations, features))
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let context = context.clone();
    Prepared::check_per_class(move |node, reject| {
        for taint in untolerated(&context, node.info).filter(|taint| taint.repels()) {
            reject(Reason::Taint(taint.timeless()));
        }
    })
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of every scorer")]
fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let soft = |node: &&NodeInfo| {
        untolerated(context, node).map(|taint| i64::from(taint.effect == Effect::PreferNoSchedule)).sum()
    };
    let shares = relative_to_largest(nodes.iter().map(soft).collect());
    Some(shares.into_iter().map(|share| MAX_SCORE - share).collect())
}
