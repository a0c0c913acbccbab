//! The queues, and who holds their quota.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::tree::{NodeIndex, Pair, Tree, Usage, resource_named};
use crate::addons::queueing::{Doubt, Inactivity};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{
    ClusterQueue, ClusterQueueSpec, EVICTED, QUOTA_RESERVED, QueuedWorkload, StopPolicy,
};
use crate::model::{Kind, Text, Time};

#[derive(Clone)]
pub struct Queue {
    pub object: Arc<ClusterQueue>,
    pub inactivity: Option<Inactivity>,
    pub holdings: Vec<Holding>,
}

#[derive(Clone)]
pub struct Holding {
    pub workload: Arc<QueuedWorkload>,
    pub usage: Usage,
    pub since: Option<Time>,
}

#[derive(Clone)]
pub struct Ledger {
    /// By their positions in the tree.
    pub queues: Vec<Queue>,
    pub tree: Tree,
    positions: HashMap<Text, NodeIndex>,
}

impl Ledger {
    /// With nothing in use.
    pub fn empty(cluster: &Cluster) -> Self {
        let queue = |object: &Arc<ClusterQueue>| Queue {
            object: object.clone(),
            inactivity: inactivity(cluster, object),
            holdings: Vec::new(),
        };
        let queues = cluster.objects().cluster_queues.iter().map(queue).collect_vec();
        Self {
            tree: Tree::new(cluster.objects(), queues.iter().map(|queue| (&*queue.object, queue.inactivity.is_none()))),
            positions: queues.iter().map(|queue| queue.name().clone()).zip(0..).collect(),
            queues,
        }
    }

    pub fn with_holders(mut self, cluster: &Cluster) -> Self {
        for workload in cluster.objects().queued_workloads.iter() {
            if let Some(queue) = workload.status.admission.as_ref().and_then(|own| self.position(&own.cluster_queue)) {
                let since = workload.condition(QUOTA_RESERVED).and_then(|own| own.last_transition_time);
                self.hold(queue, Holding { workload: workload.clone(), usage: usage_of(workload), since });
            }
        }
        self
    }

    pub fn position(&self, name: &Text) -> Option<NodeIndex> {
        self.positions.get(name).copied()
    }

    pub fn spec(&self, queue: NodeIndex) -> &ClusterQueueSpec {
        &self.queues[queue].object.spec
    }

    /// The other queues of its tree.
    pub fn neighbours(&self, queue: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let root = self.tree.root(queue);
        (0..self.queues.len()).filter(move |other| *other != queue && self.tree.root(*other) == root)
    }

    pub fn hold(&mut self, queue: NodeIndex, holding: Holding) {
        self.tree.add(queue, &holding.usage);
        self.queues[queue].holdings.push(holding);
    }

    pub fn release(&mut self, queue: NodeIndex, workload: &Arc<QueuedWorkload>) {
        for holding in self.queues[queue].holdings.extract_if(.., |own| Arc::ptr_eq(&own.workload, workload)) {
            self.tree.remove(queue, &holding.usage);
        }
    }
}

impl Queue {
    pub fn name(&self) -> &Text {
        &self.object.metadata.name
    }
}

impl Holding {
    pub fn is_evicted(&self) -> bool {
        self.workload.is(EVICTED)
    }
}

/// What the spec shows is worked out anew, since a simulation may have changed it. The rest is the queue's own word.
fn inactivity(cluster: &Cluster, queue: &ClusterQueue) -> Option<Inactivity> {
    if queue.spec.stop_policy != StopPolicy::None {
        return Some(Inactivity::Stopped);
    }
    let said = queue.status.conditions.iter().find(|own| own.kind == "Active" && own.status == "False");
    let is_sure = Doubt::gap(cluster, Kind::ResourceFlavor).is_none()
        || said.is_some_and(|condition| condition.reason == "FlavorNotFound");
    let mut flavors = queue.spec.resource_groups.iter().flat_map(|group| &group.flavors);
    if let Some(missing) = flavors.find(|flavor| is_sure && cluster.objects().flavors.named(&flavor.name).is_none()) {
        return Some(Inactivity::FlavorMissing(missing.name.clone()));
    }
    let said = said.filter(|condition| !["Stopped", "FlavorNotFound"].contains(&condition.reason.as_str()));
    said.map(|condition| Inactivity::Said(condition.message.clone()))
}

pub fn usage_of(workload: &QueuedWorkload) -> Usage {
    let mut usage = Usage::new();
    for assignment in workload.status.admission.iter().flat_map(|admission| &admission.pod_set_assignments) {
        let pod_set = workload.spec.pod_sets.iter().find(|own| own.name == assignment.name);
        let admitted = assignment.count.or(pod_set.and_then(|own| own.count)).unwrap_or(1).max(1);
        let left = pod_set.map_or(admitted, |own| workload.pods_left(own).min(admitted));
        for (name, quantity) in assignment.resource_usage.iter() {
            let Some(flavor) = assignment.flavors.get(name) else { continue };
            let resource = resource_named(name);
            let amount = scaled(resource.amount_of(*quantity), left, admitted);
            let sum = usage.entry(Pair { flavor: flavor.clone(), resource }).or_default();
            *sum = sum.saturating_add(amount);
        }
    }
    usage
}

/// The amount of `whole` pods, for `part` of them.
pub fn scaled(amount: i64, part: usize, whole: usize) -> i64 {
    let [part, whole] = [part, whole.max(1)].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
    if part == whole { amount } else { (amount / whole).saturating_mul(part) }
}
