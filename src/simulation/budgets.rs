//! Disruption budgets, as the eviction API reads them.

use std::sync::Arc;

use itertools::Itertools;

use super::decision::EvictionDenial;
use crate::cluster::Cluster;
use crate::model::{Key, Pdb, Phase, Pod, Text};

fn is_healthy(pod: &Pod) -> bool {
    pod.ready && !pod.is_terminating()
}

/// A count, or a percentage of `whole` rounded up.
fn scaled(bound: &Text, whole: impl FnOnce() -> usize) -> Option<usize> {
    match bound.strip_suffix('%') {
        Some(percent) => Some(percent.parse::<usize>().ok()?.saturating_mul(whole()).div_ceil(100)),
        None => bound.parse().ok(),
    }
}

/// How many of the budget's pods are healthy, and how many must be. Its status would not follow the simulation.
fn standing(cluster: &Cluster, budget: &Pdb) -> (usize, usize) {
    let selects = |labels: &_| budget.spec.selector.as_ref().is_some_and(|selector| selector.matches(labels));
    let pods = cluster.placed_pods(&budget.metadata.namespace, selects).collect_vec();
    let expected = || {
        let workloads =
            pods.iter().dedup_by(|a, b| a.owner.is_some() && a.owner == b.owner).map(|pod| cluster.workload_of(pod));
        let size = |id| {
            cluster.workload(&id).map_or_else(|| cluster.pods_of(&id).count(), |workload| workload.wanted(&id.kind))
        };
        workloads.unique().map(size).sum::<usize>()
    };
    let needed = scaled(&budget.spec.max_unavailable, expected)
        .map(|max| expected().saturating_sub(max))
        .or_else(|| scaled(&budget.spec.min_available, expected))
        .unwrap_or_else(|| budget.status.desired_healthy.try_into().unwrap_or(0));
    (pods.iter().filter(|pod| is_healthy(pod)).count(), needed)
}

fn covering<'a>(cluster: &'a Cluster, pod: &'a Pod) -> impl Iterator<Item = &'a Arc<Pdb>> {
    cluster.objects().pdbs.in_namespace(pod.namespace()).filter(|budget| budget.selects(pod))
}

/// What keeps the pod from being evicted now, if anything does.
pub fn eviction_denial(cluster: &Cluster, pod: &Pod) -> Option<EvictionDenial> {
    if pod.phase == Phase::Pending || pod.is_finished() || pod.is_terminating() {
        return None;
    }
    match covering(cluster, pod).collect_vec()[..] {
        [] => None,
        [budget] => {
            let (healthy, needed) = standing(cluster, budget);
            let always = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow";
            let allowed = healthy > needed || (!pod.ready && (always || (healthy == needed && needed > 0)));
            (!allowed).then(|| EvictionDenial::Pdb { budget: budget.metadata.key(), healthy, needed })
        }
        ref several => Some(EvictionDenial::SeveralPdbs(several.iter().map(|budget| budget.metadata.key()).collect())),
    }
}

pub fn broken_by_losing(cluster: &Cluster, pod: &Pod) -> Vec<Key> {
    let has_none_to_spare = |budget: &&Arc<Pdb>| {
        let (healthy, needed) = standing(cluster, budget);
        healthy <= needed
    };
    covering(cluster, pod)
        .filter(|_| is_healthy(pod))
        .filter(has_none_to_spare)
        .map(|budget| budget.metadata.key())
        .collect()
}
