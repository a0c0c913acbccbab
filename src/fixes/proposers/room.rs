//! Candidates that have other pods leave a node.

use std::sync::Arc;

use itertools::Itertools;

use super::requests::Lack;
use crate::cluster::{NodeInfo, PodInfo};
use crate::fixes::candidate::Candidate;
use crate::fixes::case::Case;
use crate::fixes::impact::Impact;
use crate::fixes::remedies::{ForceDelete, MovePods};
use crate::model::{ControllerType, JOB_TRACKING_FINALIZER, OrderedBy, Pod, Resource};
use crate::simulation::eviction_denial;

const MAX_MOVED: usize = 4;

/// Has the pods leave the node, if their controllers would bring them back elsewhere.
pub fn clear_away(case: &Case<'_>, node: &NodeInfo, pods: &[&Arc<Pod>]) -> Option<Candidate> {
    vacate(case, node, pods, None)
}

fn vacate(case: &Case<'_>, node: &NodeInfo, pods: &[&Arc<Pod>], frees: Option<(Resource, i64)>) -> Option<Candidate> {
    let owned = pods.iter().map(|pod| Arc::clone(pod)).collect_vec();
    if pods.iter().all(|pod| pod.is_terminating()) {
        // A finalizer keeps a pod whatever the deletion says.
        let would_go = pods.iter().all(|pod| pod.status().finalizers.iter().all(|own| own == JOB_TRACKING_FINALIZER));
        return would_go.then(|| Candidate::new(Impact::Concession, ForceDelete(owned)));
    }
    if !pods.iter().all(|pod| is_movable(case, pod)) {
        return None;
    }
    let is_stateful = |pod: &&Arc<Pod>| pod.is_managed_by(ControllerType::StatefulSet) || pod.claims().next().is_some();
    // The cluster's own services are not moved to make a little room.
    let is_delicate = |pod: &&Arc<Pod>| is_stateful(pod) || pod.namespace() == "kube-system";
    let impact = if pods.iter().any(is_delicate) { Impact::Concession } else { Impact::Brief };
    let cordons = !node.node.spec.unschedulable;
    let candidate = Candidate::new(impact, MovePods { node: node.node.clone(), pods: owned, frees, cordons });
    Some(if pods.iter().any(|pod| eviction_denial(case.cluster, pod).is_some()) {
        candidate.tempting()
    } else {
        candidate
    })
}

fn is_movable(case: &Case<'_>, pod: &Pod) -> bool {
    let is_replaced = pod.is_managed_by(ControllerType::ReplicaSet) || pod.is_managed_by(ControllerType::StatefulSet);
    is_replaced && !pod.is_terminating() && !case.is_own(pod)
}

pub fn moves(case: &Case<'_>, node: &NodeInfo, lacking: &[Lack<'_>]) -> Vec<Candidate> {
    let frees = |pods: &[&PodInfo], lack: &Lack<'_>| {
        pods.iter().fold(0_i64, |sum, pod| sum.saturating_add(pod.resources.requests.get(lack.resource)))
    };
    let is_enough =
        |pods: &[&PodInfo]| lacking.iter().all(|lack| frees(pods, lack).saturating_add(lack.free) >= lack.request);
    let size = |pod_info: &&PodInfo| {
        lacking
            .iter()
            .map(|lack| frees(&[pod_info], lack).saturating_mul(1000) / lack.request)
            .fold(0, i64::saturating_add)
    };
    let clear = |pods: &[&PodInfo]| {
        let amount = lacking
            .iter()
            .find(|lack| *lack.resource != Resource::Pods)
            .map(|lack| (lack.resource.clone(), frees(pods, lack)));
        vacate(case, node, &pods.iter().map(|pod_info| &pod_info.pod).collect_vec(), amount)
    };

    let leaving = node.pod_infos().iter().filter(|pod_info| pod_info.pod.is_terminating()).collect_vec();
    let forced = (!leaving.is_empty() && is_enough(&leaving)).then(|| clear(&leaving)).flatten();
    let movable =
        node.pod_infos().iter().filter(|pod_info| is_movable(case, &pod_info.pod)).ordered_by(size).collect_vec();
    let singles = movable.iter().filter(|pod_info| is_enough(&[pod_info])).unique_by(|pod_info| &pod_info.pod.owner);
    let mut all = singles
        .take(4)
        .filter_map(|pod_info| clear(&[pod_info]))
        .ordered_by(|candidate| candidate.impact)
        .take(3)
        .collect_vec();

    // Several small pods may find room elsewhere where one large one doesn't.
    let small = movable
        .iter()
        .rev()
        .filter(|pod_info| !is_enough(&[pod_info]) && eviction_denial(case.cluster, &pod_info.pod).is_none());
    let small = small.take(MAX_MOVED).copied().collect_vec();
    all.extend((2..=small.len()).find(|count| is_enough(&small[..*count])).and_then(|count| clear(&small[..count])));
    forced.into_iter().chain(all).collect()
}
