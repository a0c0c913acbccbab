//! Disruption budgets, as their controller counts them and as the eviction API reads them.

use std::sync::Arc;

use itertools::Itertools;

use super::decision::EvictionDenial;
use crate::cluster::Cluster;
use crate::model::{ControllerType, Key, Pdb, Phase, Pod, WorkloadId, WorkloadKind, scaled_up};

/// Its status would not follow the simulation.
struct Standing {
    healthy: usize,
    needed: usize,
}

fn is_healthy(pod: &Pod) -> bool {
    pod.ready && !pod.is_terminating()
}

fn has_scale(kind: &WorkloadKind) -> bool {
    match kind.custom() {
        Some(custom) => custom.has_scale,
        None => {
            !kind.is_owning_pod() && !matches!(kind.controller_type(), ControllerType::Job | ControllerType::DaemonSet)
        }
    }
}

/// The controller whose size the budget goes by. Only a Deployment stands in for its ReplicaSets.
fn sized_by(cluster: &Cluster, pod: &Pod) -> Option<WorkloadId> {
    let workload = cluster.workload_of(pod);
    if workload.kind == WorkloadKind::Deployment { Some(workload) } else { pod.controller() }
}

/// The error is why the budget allows no eviction at all.
fn standing(cluster: &Cluster, budget: &Pdb) -> Result<Standing, EvictionDenial> {
    let Pdb { metadata, spec, status } = budget;
    let placed = spec.selector.iter().flat_map(|own| cluster.placed().selected(&metadata.namespace, own)).collect_vec();
    let healthy = placed.iter().filter(|pod| is_healthy(pod)).count();
    if let Ok(needed) = spec.min_available.parse() {
        return Ok(Standing { healthy, needed });
    }

    // Pods that have no node use up the budget like any others that are down.
    let unplaced = spec.selector.iter().flat_map(|own| cluster.unplaced_selected(&metadata.namespace, own)).flatten();
    let examples = placed.into_iter().chain(unplaced).dedup_by(|a, b| a.owner == b.owner);
    let owners = examples.filter_map(|pod| sized_by(cluster, pod)).unique().collect_vec();
    let unsized_owner = owners.iter().find(|id| !has_scale(&id.kind)).cloned();
    let has_no_bound = spec.min_available.is_empty() && spec.max_unavailable.is_empty();
    if unsized_owner.is_some() || owners.is_empty() || has_no_bound || !status.conditions.is_empty() {
        return Err(EvictionDenial::UncountedPdb { budget: metadata.key(), owner: unsized_owner });
    }
    let sizes = owners.iter().map(|id| Some(cluster.workload(id)?.wanted(&id.kind))).sum::<Option<usize>>();
    let expected = match sizes {
        Some(expected) => expected,
        None if status.current_healthy > 0 => {
            return Ok(Standing { healthy, needed: status.desired_healthy.try_into().unwrap_or(0) });
        }
        None => owners.iter().map(|id| cluster.pods_of(id).count().max(cluster.owned_by(id).len())).sum(),
    };
    let needed = scaled_up(&spec.max_unavailable, expected)
        .map(|max| expected.saturating_sub(max))
        .or_else(|| scaled_up(&spec.min_available, expected));
    Ok(Standing { healthy, needed: needed.unwrap_or(0) })
}

/// What keeps the pod from being evicted now, if anything does.
pub fn eviction_denial(cluster: &Cluster, pod: &Pod) -> Option<EvictionDenial> {
    if pod.phase == Phase::Pending || pod.is_finished() || pod.is_terminating() {
        return None;
    }
    match cluster.budgets_of(pod).collect_vec()[..] {
        [] => None,
        [budget] if !pod.ready && budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow" => None,
        [budget] => match standing(cluster, budget) {
            Ok(Standing { healthy, needed }) => {
                let is_allowed = healthy > needed || (!pod.ready && healthy == needed && needed > 0);
                (!is_allowed).then(|| EvictionDenial::Pdb { budget: budget.metadata.key(), healthy, needed })
            }
            Err(denial) => Some(denial),
        },
        ref several => Some(EvictionDenial::SeveralPdbs(several.iter().map(|budget| budget.metadata.key()).collect())),
    }
}

pub fn broken_by_losing(cluster: &Cluster, pod: &Pod) -> Vec<Key> {
    let has_none_to_spare =
        |budget: &&Arc<Pdb>| standing(cluster, budget).is_ok_and(|standing| standing.healthy <= standing.needed);
    cluster
        .budgets_of(pod)
        .filter(|_| is_healthy(pod))
        .filter(has_none_to_spare)
        .map(|budget| budget.metadata.key())
        .collect()
}
