//! The pods on one node: what they reserve, what they use, and who the kubelet would evict first.

use std::cmp::Reverse;

use itertools::Itertools;

use super::capacity::MEASURED;
use crate::cluster::{Cluster, NodeInfo, PodInfo};
use crate::model::{OrderedBy, Pod, Quantity, Requirements, Resource, Resources};

/// From this priority on, the kubelet never evicts a pod.
const CRITICAL_PRIORITY: i32 = 2_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qos {
    Guaranteed,
    Burstable,
    BestEffort,
}

impl Qos {
    fn of(pod: &Pod) -> Self {
        let spec = &pod.spec;
        let parts = if spec.resources == Requirements::default() {
            spec.all_containers().map(|container| &container.resources).collect()
        } else {
            vec![&spec.resources]
        };
        let amounts = parts.iter().cartesian_product(&MEASURED).map(|(part, resource)| {
            [&part.requests, &part.limits]
                .map(|list| list.get(resource.name()).filter(|amount| **amount > Quantity::ZERO))
        });
        let amounts = amounts.collect_vec();
        if amounts.iter().all(|pair| *pair == [None, None]) {
            Self::BestEffort
        } else if amounts.iter().all(|[request, limit]| limit.is_some() && request == limit) {
            Self::Guaranteed
        } else {
            Self::Burstable
        }
    }
}

#[derive(Clone, Debug)]
pub struct NodePod {
    pub pod_info: PodInfo,
    pub used: Option<Resources>,
    pub qos: Qos,
    /// From 1. `None` for a pod that is never evicted, and for all if there is no usage to rank by.
    pub eviction_rank: Option<usize>,
}

impl NodePod {
    pub fn request(&self, resource: &Resource) -> i64 {
        self.pod_info.resources.requests.get(resource)
    }

    /// Reserved but not in use. Negative for a pod above its request.
    pub fn slack(&self, resource: &Resource) -> Option<i64> {
        self.used.as_ref().map(|used| self.request(resource).saturating_sub(used.get(resource)))
    }

    pub fn is_critical(&self) -> bool {
        self.pod_info.pod.is_mirror() || self.pod_info.pod.priority() >= CRITICAL_PRIORITY
    }

    /// Under memory pressure: pods without figures, then those above their request, by priority and by how far. QoS
    /// plays no part.
    fn eviction_order(&self) -> impl Ord + use<> {
        let slack = self.slack(&Resource::Memory);
        (
            slack.is_some(),
            slack.is_some_and(|slack| slack >= 0),
            self.pod_info.pod.priority(),
            Reverse(slack.map(i64::saturating_neg)),
        )
    }
}

pub fn node_pods(cluster: &Cluster, node: &NodeInfo) -> Vec<NodePod> {
    let describe = |pod_info: &PodInfo| NodePod {
        pod_info: pod_info.clone(),
        used: cluster.objects().pod_metrics.get(&pod_info.pod.key).map(|metrics| metrics.usage()),
        qos: Qos::of(&pod_info.pod),
        eviction_rank: None,
    };
    let mut node_pods = node.pod_infos().iter().map(describe).collect_vec();
    if node_pods.iter().any(|node_pod| node_pod.used.is_some()) {
        let evictable = node_pods
            .iter_mut()
            .filter(|node_pod| !node_pod.is_critical())
            .ordered_by(|node_pod| node_pod.eviction_order());
        for (rank, node_pod) in (1..).zip(evictable) {
            node_pod.eviction_rank = Some(rank);
        }
    }
    node_pods
}
