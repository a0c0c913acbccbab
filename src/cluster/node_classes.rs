//! Nodes that differ only in their names and their pods. Thousands of nodes make a few dozen node classes, so most
//! questions about labels and taints need asking only that often.

use std::sync::Arc;

use foldhash::HashMap;

use super::node_info::NodeInfo;
use crate::model::{HOSTNAME_LABEL, Labels, Node, NodeSelector, NodeTerm, PodSpec, ResourceList, Taint, Text};

#[derive(Debug, PartialEq, Eq, Hash)]
struct Traits {
    shared_labels: Labels,
    /// Of the labels that each node has a value of its own for.
    own_keys: Vec<Text>,
    taints: Vec<Taint>,
    unschedulable: bool,
    allocatable: ResourceList,
}

impl Traits {
    fn of(node: &Node) -> Self {
        let is_own = |(key, value): &(&Text, &Text)| *key == HOSTNAME_LABEL || *value == node.name();
        let shared = node.labels().iter().filter(|label| !is_own(label));
        Self {
            shared_labels: shared.map(|(key, value)| (key.clone(), value.clone())).collect(),
            own_keys: node.labels().iter().filter(is_own).map(|(key, _)| key.clone()).collect(),
            taints: node.spec.taints.iter().map(Taint::timeless).collect(),
            unschedulable: node.spec.unschedulable,
            allocatable: node.status.allocatable.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct NodeClass {
    traits: Arc<Traits>,
    /// A node that is or once was a member, without its pods.
    example: Arc<NodeInfo>,
    size: usize,
}

impl NodeClass {
    pub fn example(&self) -> &NodeInfo {
        &self.example
    }

    /// Whether all members have the same value for the label, or all lack it.
    pub fn agrees_on(&self, key: &Text) -> bool {
        !self.traits.own_keys.contains(key)
    }

    pub fn agrees_on_term(&self, term: &NodeTerm) -> bool {
        term.match_fields.is_empty() && term.match_expressions.iter().all(|rule| self.agrees_on(&rule.key))
    }

    pub fn agrees_on_terms(&self, selector: Option<&NodeSelector>) -> bool {
        selector.iter().flat_map(|selector| &selector.terms).all(|term| self.agrees_on_term(term))
    }

    /// On the pod's node selector and its required node affinity.
    pub fn agrees_on_selection(&self, spec: &PodSpec) -> bool {
        spec.node_selector.keys().all(|key| self.agrees_on(key))
            && self.agrees_on_terms(spec.affinity.node.required.as_ref())
    }
}

impl PartialEq for NodeClass {
    fn eq(&self, other: &Self) -> bool {
        self.traits == other.traits && self.size == other.size
    }
}

/// Node classes by number. One that has lost all its members keeps its number until a new node class takes it.
#[derive(Clone, Debug, Default)]
pub struct NodeClasses {
    all: Vec<NodeClass>,
    numbers: HashMap<Arc<Traits>, usize>,
    vacant: Vec<usize>,
}

impl NodeClasses {
    pub fn get(&self, number: usize) -> &NodeClass {
        &self.all[number]
    }

    /// Every number is below this.
    pub fn bound(&self) -> usize {
        self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &NodeClass> {
        self.all.iter().filter(|node_class| node_class.size > 0)
    }

    /// Returns the number of the node's node class.
    pub(super) fn join(&mut self, node: &Arc<Node>) -> usize {
        let traits = Traits::of(node);
        if let Some(&number) = self.numbers.get(&traits) {
            self.all[number].size += 1;
            return number;
        }
        let node_class = NodeClass { traits: Arc::new(traits), example: Arc::new(NodeInfo::new(node, None)), size: 1 };
        let number = self.vacant.pop().unwrap_or(self.all.len());
        self.numbers.insert(node_class.traits.clone(), number);
        match self.all.get_mut(number) {
            Some(slot) => *slot = node_class,
            None => self.all.push(node_class),
        }
        number
    }

    pub(super) fn leave(&mut self, number: usize) {
        let node_class = &mut self.all[number];
        node_class.size -= 1;
        if node_class.size == 0 {
            self.numbers.remove(&node_class.traits);
            self.vacant.push(number);
        }
    }
}
