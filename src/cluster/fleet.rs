//! The nodes in the order of their names, with what makes a pass over thousands of them quick.

use std::sync::Arc;

use foldhash::HashMap;
use imbl::Vector;

use super::NodeInfo;
use super::cohorts::Cohorts;
use crate::model::Text;

/// What most passes need of a node. These lie side by side, where the nodes themselves are all over the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Glance {
    pub cohort: usize,
    pub lowest_priority: i32,
    pub has_pod_slot: bool,
    /// Negative on an overcommitted node.
    pub free_cpu: i64,
    pub free_memory: i64,
}

impl Glance {
    fn of(node: &NodeInfo, cohort: usize) -> Self {
        let (room, taken) = (&node.allocatable, &node.totals.requests);
        Self {
            cohort,
            lowest_priority: node.totals.lowest_priority,
            has_pod_slot: taken.pods < room.pods,
            free_cpu: room.cpu.saturating_sub(taken.cpu),
            free_memory: room.memory.saturating_sub(taken.memory),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Fleet {
    nodes: Vector<Arc<NodeInfo>>,
    glances: Arc<Vec<Glance>>,
    positions: Arc<HashMap<Text, usize>>,
    cohorts: Arc<Cohorts>,
}

impl Fleet {
    pub fn nodes(&self) -> &Vector<Arc<NodeInfo>> {
        &self.nodes
    }

    pub fn glances(&self) -> &[Glance] {
        &self.glances
    }

    pub fn cohorts(&self) -> &Cohorts {
        &self.cohorts
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// No node may have its name yet.
    pub fn insert(&mut self, node: NodeInfo) {
        let (Ok(at) | Err(at)) = self.nodes.binary_search_by(|known| known.name().cmp(node.name()));
        let positions = Arc::make_mut(&mut self.positions);
        if at < self.nodes.len() {
            positions.values_mut().filter(|later| **later >= at).for_each(|later| *later += 1);
        }
        positions.insert(node.name().clone(), at);
        let cohort = Arc::make_mut(&mut self.cohorts).join(&node.node);
        Arc::make_mut(&mut self.glances).insert(at, Glance::of(&node, cohort));
        self.nodes.insert(at, Arc::new(node));
    }

    pub fn remove(&mut self, at: usize) -> Arc<NodeInfo> {
        let node = self.nodes.remove(at);
        let positions = Arc::make_mut(&mut self.positions);
        positions.remove(node.name());
        positions.values_mut().filter(|later| **later > at).for_each(|later| *later -= 1);
        Arc::make_mut(&mut self.cohorts).leave(Arc::make_mut(&mut self.glances).remove(at).cohort);
        node
    }

    /// The node must keep its name.
    pub fn update(&mut self, at: usize, change: impl FnOnce(&mut NodeInfo)) {
        let (node, glance) = (Arc::make_mut(&mut self.nodes[at]), &mut Arc::make_mut(&mut self.glances)[at]);
        let (before, mut cohort) = (Arc::as_ptr(&node.node), glance.cohort);
        change(node);
        if Arc::as_ptr(&node.node) != before {
            let cohorts = Arc::make_mut(&mut self.cohorts);
            cohort = cohorts.join(&node.node);
            cohorts.leave(glance.cohort);
        }
        *glance = Glance::of(node, cohort);
    }
}

/// The cohorts' numbers depend on the order in which the nodes came, and so don't count.
impl PartialEq for Fleet {
    fn eq(&self, other: &Self) -> bool {
        let are_alike = |(own, theirs): (&Glance, &Glance)| {
            *own == Glance { cohort: own.cohort, ..*theirs }
                && self.cohorts.get(own.cohort) == other.cohorts.get(theirs.cohort)
        };
        self.nodes == other.nodes
            && self.positions == other.positions
            && self.glances.iter().zip(other.glances.iter()).all(are_alike)
    }
}
