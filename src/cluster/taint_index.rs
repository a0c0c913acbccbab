//! From tolerations to the nodes that they open, where nearly every node is reserved by a taint.

use foldhash::HashMap;
use itertools::Itertools;

use crate::model::{Node, Text, Toleration, TolerationOperator};

/// Positions of nodes. A tainted one is listed under only one of its taints, as a pod must tolerate all.
#[derive(Default)]
pub struct TaintIndex {
    open: Vec<usize>,
    by_key: HashMap<Text, HashMap<Text, Vec<usize>>>,
}

impl TaintIndex {
    pub fn new<'a>(nodes: impl Iterator<Item = &'a Node>) -> Self {
        let mut index = Self::default();
        for (position, node) in nodes.enumerate() {
            let listed = match node.spec.taints.iter().find(|taint| taint.repels()) {
                Some(taint) => {
                    index.by_key.entry(taint.key.clone()).or_default().entry(taint.value.clone()).or_default()
                }
                None => &mut index.open,
            };
            listed.push(position);
        }
        index
    }

    /// A superset of the nodes whose taints are all tolerated, sorted, if there is one of at most `max`.
    pub fn candidates(&self, tolerations: &[Toleration], max: usize) -> Option<Vec<usize>> {
        if self.open.len() > max || tolerations.iter().any(|own| own.key.is_empty()) {
            return None;
        }
        let mut found = self.open.clone();
        for toleration in tolerations {
            let Some(by_value) = self.by_key.get(&toleration.key) else { continue };
            if toleration.operator == TolerationOperator::Equal {
                found.extend(by_value.get(&toleration.value).into_iter().flatten().take(max + 1));
            } else {
                found.extend(by_value.values().flatten().take(max + 1));
            }
        }
        (found.len() <= max).then(|| found.into_iter().sorted_unstable().dedup().collect())
    }
}
