//! A node with the pods on it and their sums.

use std::sync::Arc;

use crate::model::{CsiNode, Demand, Labels, Node, Pod, Resource, Resources, Text};

/// A pod with what it takes from a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Resident {
    pub pod: Arc<Pod>,
    pub demand: Arc<Demand>,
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
    residents: Vec<Resident>,
    pub totals: Totals,
}

/// Sums over a node's pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Totals {
    pub requests: Resources,
    pub scored: Resources,
    pub limits: Resources,
    /// The pods that hold host ports, sorted by key.
    pub port_holders: Vec<Resident>,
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
    fn add(&mut self, resident: &Resident) {
        let Resident { pod, demand } = resident;
        self.requests.add(&demand.requests);
        self.scored.add(&demand.scored);
        self.limits.add(&demand.limits);
        if !demand.ports.is_empty() {
            insert_sorted(&mut self.port_holders, resident.clone());
        }
        self.volumes += attachable_volumes(pod);
        self.terminating += usize::from(pod.is_terminating());
        self.lowest_priority = self.lowest_priority.min(pod.priority());
    }

    /// Leaves the lowest priority as it is.
    fn subtract(&mut self, Resident { pod, demand }: &Resident) {
        self.requests.subtract(&demand.requests);
        self.scored.subtract(&demand.scored);
        self.limits.subtract(&demand.limits);
        self.port_holders.retain(|holder| !Arc::ptr_eq(&holder.pod, pod));
        self.volumes -= attachable_volumes(pod);
        self.terminating -= usize::from(pod.is_terminating());
    }
}

fn attachable_volumes(pod: &Pod) -> usize {
    pod.spec.volumes.iter().filter(|volume| volume.empty_dir.is_none()).count()
}

fn insert_sorted(residents: &mut Vec<Resident>, resident: Resident) {
    let at = residents.partition_point(|known| known.pod.key < resident.pod.key);
    residents.insert(at, resident);
}

impl NodeInfo {
    pub(super) fn new(node: &Arc<Node>, csi: Option<Arc<CsiNode>>) -> Self {
        Self {
            node: node.clone(),
            name: node.name().clone(),
            labels: node.labels().clone(),
            allocatable: Resources::from(&node.status.allocatable),
            csi,
            residents: Vec::new(),
            totals: Totals::default(),
        }
    }

    pub fn name(&self) -> &Text {
        &self.name
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    pub fn residents(&self) -> &[Resident] {
        &self.residents
    }

    /// What no pod has requested; zero on an overcommitted node.
    pub fn free(&self, resource: &Resource) -> i64 {
        (self.allocatable.get(resource) - self.totals.requests.get(resource)).max(0)
    }

    pub(super) fn set_node(&mut self, node: &Arc<Node>) {
        *self = Self {
            residents: std::mem::take(&mut self.residents),
            totals: std::mem::take(&mut self.totals),
            ..Self::new(node, self.csi.take())
        };
    }

    pub fn add(&mut self, resident: Resident) {
        self.totals.add(&resident);
        insert_sorted(&mut self.residents, resident);
    }

    pub(super) fn remove(&mut self, pod: &Arc<Pod>) {
        let Some(at) = self.residents.iter().position(|resident| Arc::ptr_eq(&resident.pod, pod)) else { return };
        let gone = self.residents.remove(at);
        let Totals { requests, scored, limits, lowest_priority, .. } = &self.totals;
        // A saturated sum can't be undone, nor a minimum that this pod alone set.
        if [requests, scored, limits].into_iter().any(Resources::is_saturated)
            || !self.residents.iter().any(|resident| resident.pod.priority() == *lowest_priority)
        {
            self.totals = Totals::default();
            for resident in &self.residents {
                self.totals.add(resident);
            }
        } else {
            self.totals.subtract(&gone);
        }
    }
}
