//! `NodeResourcesBalancedAllocation`: favours nodes whose resources end up equally full.

use super::scoring::{MAX_SCORE, scored_capacity};
use crate::cluster::NodeInfo;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, Scoring};
use crate::model::{Feature, Resource};

pub const PLUGIN: Descriptor = Descriptor { score: Some(Scoring { score, title: "BALANCE" }), ..Descriptor::BLANK };

fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let Context { args, resources, features, .. } = context;
    let asks_nothing = args.balanced_resources.iter().all(|resource| resources.requests.get(resource) == 0);
    if asks_nothing && features.has(Feature::BalanceSkipsEmptyRequests) {
        return None;
    }
    let score = |node: &&NodeInfo| {
        let after = balance(context, node, true);
        if features.has(Feature::BalanceScoresTheChange) {
            let half = MAX_SCORE / 2;
            half + (half + after - balance(context, node, false)) / 2
        } else {
            after
        }
    };
    Some(nodes.iter().map(score).collect())
}

/// The order of the float operations is the scheduler's; another would round differently.
fn balance(context: &Context<'_>, node: &NodeInfo, with_pod: bool) -> i64 {
    let share = |resource: &Resource| {
        let request = context.resources.requests.get(resource);
        let capacity = scored_capacity(resource, request, node)?;
        let taken = node.totals.requests.get(resource).saturating_add(if with_pod { request } else { 0 });
        Some((taken as f64 / capacity as f64).min(1.0))
    };
    let shares = || context.args.balanced_resources.iter().filter_map(share);
    let mut first_three = shares();
    let deviation = match (first_three.next(), first_three.next(), first_three.next()) {
        (Some(first), Some(second), None) => ((first - second) / 2.0).abs(),
        (_, _, Some(_)) => {
            let count = shares().count() as f64;
            let mean = shares().sum::<f64>() / count;
            (shares().map(|share| (share - mean) * (share - mean)).sum::<f64>() / count).sqrt()
        }
        _ => 0.0,
    };
    ((1.0 - deviation) * MAX_SCORE as f64) as i64
}
