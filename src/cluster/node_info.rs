//! A node with the pods on it and their sums.

use std::sync::Arc;

use crate::model::{CsiNode, Labels, Node, Pod, PodResources, Resource, Resources, Text};

/// A pod with what it takes from a node.
#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    pub pod: Arc<Pod>,
    pub resources: Arc<PodResources>,
    /// A copy, so that preemption needn't visit each pod.
    pub priority: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeInfo {
    pub node: Arc<Node>,
    /// Copies of the node's own, to spare a pointer chase in the engine's inner loops.
    name: Text,
    labels: Labels,
    pub allocatable: Resources,
    pub csi: Option<Arc<CsiNode>>,
    /// Sorted by key.
    pod_infos: Vec<PodInfo>,
    pub totals: Totals,
}

/// Sums over a node's pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Totals {
    pub requests: Resources,
    pub scored: Resources,
    pub limits: Resources,
    /// The pods that hold host ports, sorted by key.
    pub port_holders: Vec<PodInfo>,
    /// An upper bound on the attached volumes.
    pub volumes: usize,
    pub lowest_priority: i32,
    pub terminating: usize,
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            requests: Resources::default(),
            scored: Resources::default(),
            limits: Resources::default(),
            port_holders: Vec::new(),
            volumes: 0,
            lowest_priority: i32::MAX,
            terminating: 0,
        }
    }
}

impl Totals {
    fn add(&mut self, pod_info: &PodInfo) {
        let PodInfo { pod, resources, priority } = pod_info;
        self.requests.add(&resources.requests);
        self.scored.add(&resources.scored);
        self.limits.add(&resources.limits);
        if !resources.ports.is_empty() {
            insert_sorted(&mut self.port_holders, pod_info.clone());
        }
        self.volumes += attachable_volumes(pod);
        self.terminating += usize::from(pod.is_terminating());
        self.lowest_priority = self.lowest_priority.min(*priority);
    }

    /// Leaves the lowest priority as it is.
    fn subtract(&mut self, PodInfo { pod, resources, .. }: &PodInfo) {
        self.requests.subtract(&resources.requests);
        self.scored.subtract(&resources.scored);
        self.limits.subtract(&resources.limits);
        self.port_holders.retain(|holder| !Arc::ptr_eq(&holder.pod, pod));
        self.volumes -= attachable_volumes(pod);
        self.terminating -= usize::from(pod.is_terminating());
    }
}

fn attachable_volumes(pod: &Pod) -> usize {
    pod.spec.volumes.iter().filter(|volume| volume.empty_dir.is_none()).count()
}

fn insert_sorted(pod_infos: &mut Vec<PodInfo>, pod_info: PodInfo) {
    let index = pod_infos.partition_point(|known| known.pod.key < pod_info.pod.key);
    pod_infos.insert(index, pod_info);
}

impl NodeInfo {
    pub(super) fn new(node: &Arc<Node>, csi: Option<Arc<CsiNode>>) -> Self {
        Self {
            node: node.clone(),
            name: node.name().clone(),
            labels: node.labels().clone(),
            allocatable: Resources::from(&node.status.allocatable),
            csi,
            pod_infos: Vec::new(),
            totals: Totals::default(),
        }
    }

    pub fn name(&self) -> &Text {
        &self.name
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    pub fn pod_infos(&self) -> &[PodInfo] {
        &self.pod_infos
    }

    /// What no pod has requested; zero on an overcommitted node.
    pub fn free(&self, resource: &Resource) -> i64 {
        (self.allocatable.get(resource) - self.totals.requests.get(resource)).max(0)
    }

    pub(super) fn set_node(&mut self, node: &Arc<Node>) {
        *self = Self {
            pod_infos: std::mem::take(&mut self.pod_infos),
            totals: std::mem::take(&mut self.totals),
            ..Self::new(node, self.csi.take())
        };
    }

    pub fn add(&mut self, pod_info: PodInfo) {
        self.totals.add(&pod_info);
        insert_sorted(&mut self.pod_infos, pod_info);
    }

    pub(super) fn remove(&mut self, pod: &Arc<Pod>) {
        let Some(index) = self.pod_infos.iter().position(|pod_info| Arc::ptr_eq(&pod_info.pod, pod)) else { return };
        let gone = self.pod_infos.remove(index);
        let Totals { requests, scored, limits, lowest_priority, .. } = &self.totals;
        // A saturated sum can't be undone, nor a minimum that this pod alone set.
        if [requests, scored, limits].into_iter().any(Resources::is_saturated)
            || !self.pod_infos.iter().any(|pod_info| pod_info.priority == *lowest_priority)
        {
            self.totals = Totals::default();
            for pod_info in &self.pod_infos {
                self.totals.add(pod_info);
            }
        } else {
            self.totals.subtract(&gone);
        }
    }
}
