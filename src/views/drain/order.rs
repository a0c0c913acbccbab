//! Which nodes go first, and which may go together.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::blockers::{Hindrance, guests, is_pinned};
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{OrderedBy, Resource, Text, WorkloadId};
use crate::simulation::eviction_denial;

/// The emptiest first, as each that comes back is room for the next, and those with a blocker last, so that the work can
/// start while that is cleared. The zones take turns.
pub fn order(cluster: &Cluster, nodes: &[&Arc<NodeInfo>]) -> Vec<Text> {
    let is_blocked = |node: &NodeInfo| {
        // Replicas share their budget, and counting one is slow.
        let mut examples = guests(node).unique_by(|pod| pod.owner.as_ref().map(|owner| &owner.name));
        is_pinned(&node.node)
            || guests(node).flat_map(|pod| Hindrance::of_pod(pod)).any(|own| own != Hindrance::EmptyDir)
            || examples.any(|pod| eviction_denial(cluster, pod).is_some())
    };
    let by_load =
        nodes.iter().ordered_by(|node| (!node.node.spec.unschedulable, node.totals.requests.get(&Resource::Cpu)));
    let mut turns = HashMap::<_, usize>::default();
    let ranked = by_load.map(|node| {
        let is_late = is_blocked(node);
        let turn = turns.entry((is_late, node.node.zone())).and_modify(|turn| *turn += 1).or_default();
        ((is_late, *turn), node.name())
    });
    ranked.ordered_by(|(rank, _)| *rank).map(|(_, name)| name.clone()).collect()
}

/// The first of `nodes`, and as many of the next as leave each workload that is on several of them a ready pod.
pub fn safe_together<'a>(cluster: &Cluster, nodes: &'a [Text]) -> &'a [Text] {
    let mut taken = HashMap::<WorkloadId, usize>::default();
    for (position, node) in nodes.iter().enumerate() {
        let ready = cluster.node(node).into_iter().flat_map(|info| guests(info)).filter(|pod| pod.ready);
        for (id, here) in ready.counts_by(|pod| cluster.workload_of(pod)) {
            let before = taken.get(&id).copied().unwrap_or(0);
            if before > 0 && cluster.pods_of(&id).filter(|pod| pod.ready).nth(before + here).is_none() {
                return &nodes[..position];
            }
            taken.insert(id, before + here);
        }
    }
    nodes
}

/// The services whose ready pods are all on this node, with no budget to make them leave one by one.
pub fn downed_with<'a>(cluster: &'a Cluster, node: &'a NodeInfo) -> impl Iterator<Item = WorkloadId> {
    guests(node).filter(|pod| pod.ready).filter_map(|pod| {
        let id = cluster.workload_of(pod);
        let is_all_here = || cluster.pods_of(&id).all(|own| !own.ready || own.node == pod.node);
        let has_budget = || cluster.budgets_of(pod).next().is_some();
        let is_downed = id.kind.rolls() && is_all_here() && !(has_budget() && cluster.pods_of(&id).nth(1).is_some());
        is_downed.then_some(id)
    })
}
