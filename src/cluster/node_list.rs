//! The nodes in the order of their names, with what makes a pass over thousands of them quick.

use std::sync::Arc;

use foldhash::HashMap;
use imbl::Vector;
use itertools::Itertools;

use super::bounded_map::BoundedMap;
use super::derived::{Derived, Memo};
use super::node_classes::NodeClasses;
use super::node_info::NodeInfo;
use super::selector_index::demands;
use super::taint_index::TaintIndex;
use crate::model::{LabelSelector, Text, Toleration};

/// As many as a scan of all nodes would stop at anyway.
const FEW_NODES: usize = 16;
const MAX_INDEXED_LABELS: usize = 256;

/// The positions of the nodes that have a label, by its value.
type ByValue = Arc<HashMap<Text, Vec<usize>>>;

/// What most passes need of a node. These lie side by side, where the nodes themselves are all over the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeSummary {
    pub node_class: usize,
    pub lowest_priority: i32,
    pub has_pod_slot: bool,
    /// Negative on an overcommitted node.
    pub free_cpu: i64,
    pub free_memory: i64,
}

impl NodeSummary {
    fn of(node: &NodeInfo, node_class: usize) -> Self {
        let room = &node.allocatable;
        let taken = &node.totals.requests;
        Self {
            node_class,
            lowest_priority: node.totals.lowest_priority,
            has_pod_slot: taken.pods < room.pods,
            free_cpu: room.cpu.saturating_sub(taken.cpu),
            free_memory: room.memory.saturating_sub(taken.memory),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct NodeList {
    nodes: Vector<Arc<NodeInfo>>,
    summaries: Arc<Vec<NodeSummary>>,
    positions: Arc<HashMap<Text, usize>>,
    node_classes: Arc<NodeClasses>,
    /// Only the labels that were asked about, since a node may carry hundreds.
    by_labels: Derived<BoundedMap<Text, ByValue, MAX_INDEXED_LABELS>>,
    by_taints: Derived<TaintIndex>,
    memo: Memo,
}

impl NodeList {
    pub fn nodes(&self) -> &Vector<Arc<NodeInfo>> {
        &self.nodes
    }

    pub fn summaries(&self) -> &[NodeSummary] {
        &self.summaries
    }

    pub fn node_classes(&self) -> &NodeClasses {
        &self.node_classes
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn memo(&self) -> &Memo {
        &self.memo
    }

    fn index_by(&self, key: &Text) -> ByValue {
        let mut by_value = HashMap::<_, Vec<_>>::default();
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(value) = node.labels().get(key) {
                by_value.entry(value.clone()).or_default().push(index);
            }
        }
        Arc::new(by_value)
    }

    fn few_with(&self, key: &Text, values: &[Text]) -> Option<Vec<usize>> {
        let known = self.by_labels.get(BoundedMap::default);
        let by_value = known.get(key).or_else(|| {
            // The first nodes mostly show that a value is common, which spares the index.
            let has_it = |node: &&Arc<NodeInfo>| node.labels().get(key).is_some_and(|own| values.contains(own));
            let is_common = self.nodes.iter().take(4 * FEW_NODES).filter(has_it).nth(FEW_NODES).is_some();
            (!is_common).then(|| known.get_or_insert_with(key.clone(), || self.index_by(key)))
        })?;
        let lists = values.iter().filter_map(|value| by_value.get(value));
        let are_few = lists.clone().map(Vec::len).sum::<usize>() <= FEW_NODES;
        are_few.then(|| lists.flatten().copied().sorted_unstable().dedup().collect())
    }

    pub fn few_for(&self, selector: &LabelSelector) -> Option<Vec<usize>> {
        demands(selector).filter_map(|(key, values)| self.few_with(key, values)).min_by_key(Vec::len)
    }

    pub fn few_open_to(&self, tolerations: &[Toleration]) -> Option<Vec<usize>> {
        let index = self.by_taints.get(|| TaintIndex::new(self.nodes.iter().map(|info| &*info.node)));
        index.candidates(tolerations, FEW_NODES)
    }

    fn outdate(&mut self) {
        self.by_taints.reset();
        self.by_labels.reset();
        self.memo.reset();
    }

    /// No node may have its name yet.
    pub fn insert(&mut self, node: NodeInfo) {
        self.outdate();
        let (Ok(index) | Err(index)) = self.nodes.binary_search_by(|known| known.name().cmp(node.name()));
        let positions = Arc::make_mut(&mut self.positions);
        if index < self.nodes.len() {
            positions.values_mut().filter(|later| **later >= index).for_each(|later| *later += 1);
        }
        positions.insert(node.name().clone(), index);
        let node_class = Arc::make_mut(&mut self.node_classes).join(&node.node);
        Arc::make_mut(&mut self.summaries).insert(index, NodeSummary::of(&node, node_class));
        self.nodes.insert(index, Arc::new(node));
    }

    pub fn remove(&mut self, index: usize) -> Arc<NodeInfo> {
        self.outdate();
        let node = self.nodes.remove(index);
        let positions = Arc::make_mut(&mut self.positions);
        positions.remove(node.name());
        positions.values_mut().filter(|later| **later > index).for_each(|later| *later -= 1);
        Arc::make_mut(&mut self.node_classes).leave(Arc::make_mut(&mut self.summaries).remove(index).node_class);
        node
    }

    /// The node must keep its name.
    pub fn update(&mut self, index: usize, change: impl FnOnce(&mut NodeInfo)) {
        let node = Arc::make_mut(&mut self.nodes[index]);
        let summary = &mut Arc::make_mut(&mut self.summaries)[index];
        let before = Arc::as_ptr(&node.node);
        let mut node_class = summary.node_class;
        let labels = node.labels().clone();
        change(node);
        if Arc::as_ptr(&node.node) != before {
            let node_classes = Arc::make_mut(&mut self.node_classes);
            node_class = node_classes.join(&node.node);
            node_classes.leave(summary.node_class);
        }
        let is_altered = node_class != summary.node_class || *node.labels() != labels;
        *summary = NodeSummary::of(node, node_class);
        if is_altered {
            self.outdate();
        }
    }
}

/// The node classes' numbers depend on the order in which the nodes came, and so don't count.
impl PartialEq for NodeList {
    fn eq(&self, other: &Self) -> bool {
        let are_alike = |(own, theirs): (&NodeSummary, &NodeSummary)| {
            *own == NodeSummary { node_class: own.node_class, ..*theirs }
                && self.node_classes.get(own.node_class) == other.node_classes.get(theirs.node_class)
        };
        self.nodes == other.nodes
            && self.positions == other.positions
            && self.summaries.iter().zip(other.summaries.iter()).all(are_alike)
    }
}
