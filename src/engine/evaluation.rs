//! Every failing plugin on every node, and what the scheduler would make of it.

use itertools::Itertools;

use super::context::Context;
use super::cycle::{EarlyEnd, SchedulingCycle};
use super::message::{self, Histogram};
use super::reason::Reason;
use super::rejection::Rejection;
use crate::model::Feature;

#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    classes: Vec<RejectionClass>,
    /// For each node, the position of its class.
    class_of: Vec<usize>,
    pub outcome: Outcome,
}

/// Nodes of one node class with the same rejections.
#[derive(Clone, Debug, PartialEq)]
pub struct RejectionClass {
    /// The position of the first of them.
    pub first: usize,
    pub nodes: usize,
    /// In the scheduler's order of plugins.
    pub rejections: Vec<Rejection>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Fits,
    /// With the filter sentence of the scheduler's message.
    Unschedulable(String),
    /// The scheduler gives up with this error.
    Aborted(String),
}

impl Evaluation {
    pub fn classes(&self) -> &[RejectionClass] {
        &self.classes
    }

    /// For each node in order, its position in [`Self::classes`].
    pub fn class_of(&self) -> &[usize] {
        &self.class_of
    }

    pub fn rejections(&self, node: usize) -> &[Rejection] {
        &self.classes[self.class_of[node]].rejections
    }

    /// The rejections of each node, in order.
    pub fn by_node(&self) -> impl Iterator<Item = &[Rejection]> {
        self.class_of.iter().map(|class| self.classes[*class].rejections.as_slice())
    }

    /// The positions of the nodes that pass every filter.
    pub fn feasible(&self) -> impl Iterator<Item = usize> {
        self.by_node().positions(<[_]>::is_empty)
    }
}

/// The classes of one node class that its next node is likely to join.
#[derive(Clone, Copy, Default)]
struct Known {
    /// With nothing but what rejects the whole node class.
    plain: Option<usize>,
    latest: Option<usize>,
}

impl SchedulingCycle<'_> {
    pub fn evaluate(&self) -> Evaluation {
        let cluster = self.context.cluster;
        let mut known = vec![Known::default(); cluster.node_classes().bound()];
        let mut classes = Vec::<RejectionClass>::new();
        let mut found = Vec::new();
        let mut class_of = Vec::with_capacity(cluster.nodes().len());
        for (index, (node, summary)) in cluster.nodes().iter().zip(cluster.summaries()).enumerate() {
            let class_result = self.class_result(summary.node_class);
            let known = &mut known[summary.node_class];
            let is_special = self.is_special(index);
            found.clear();
            if !is_special {
                self.check_individually(class_result, node, summary, &mut found);
            }
            let mut found_class = |rejections| {
                classes.push(RejectionClass { first: index, nodes: 0, rejections });
                classes.len() - 1
            };
            let class = if is_special {
                found_class(self.rejections(node))
            } else if found.is_empty() {
                *known.plain.get_or_insert_with(|| found_class(class_result.rejections.clone()))
            } else {
                found.extend_from_slice(&class_result.rejections);
                found.sort_by_key(|rejection| self.position_of(rejection.plugin));
                let same = known.latest.filter(|latest| classes[*latest].rejections == found);
                *known.latest.insert(same.unwrap_or_else(|| {
                    classes.push(RejectionClass { first: index, nodes: 0, rejections: found.clone() });
                    classes.len() - 1
                }))
            };
            classes[class].nodes += 1;
            class_of.push(class);
        }
        Evaluation { outcome: self.outcome(&classes), classes, class_of }
    }

    fn outcome(&self, classes: &[RejectionClass]) -> Outcome {
        let Context { cluster, features, .. } = self.context;
        let nodes = cluster.nodes();
        if nodes.is_empty() {
            return Outcome::Unschedulable("no nodes available to schedule pods".to_owned());
        }
        match &self.early_end {
            Some(EarlyEnd::Rejected { text, .. }) => {
                return Outcome::Unschedulable(message::sentence(nodes.len(), text));
            }
            Some(EarlyEnd::Aborted(text)) => return Outcome::Aborted(text.clone()),
            None => {}
        }
        let mut named = self.narrowing.iter().flat_map(|narrowing| &narrowing.names);
        if features.has(Feature::NarrowedNodesAreTried)
            && let Some(missing) = named.find(|name| cluster.node(name).is_none())
        {
            return Outcome::Aborted(format!("nodeinfo not found for node name \"{missing}\""));
        }

        let mut histogram = Histogram::default();
        let mut fits = false;
        let mut passed_over = 0;
        for class in classes {
            if self.passes_over(class.first) {
                passed_over += class.nodes;
                continue;
            }
            let recorded = self.recorded(class.first, &class.rejections);
            match recorded.first() {
                None => fits = true,
                Some(Rejection { plugin, reason: Reason::Error(text) }) => {
                    return Outcome::Aborted(format!("running \"{plugin}\" filter plugin: {text}"));
                }
                Some(_) => histogram.add_recorded(&recorded, features, class.nodes),
            }
        }
        if let Some(text) = self.passed_over_text() {
            histogram.add(text, passed_over);
        }
        if fits { Outcome::Fits } else { Outcome::Unschedulable(histogram.sentence(nodes.len())) }
    }

    fn passed_over_text(&self) -> Option<String> {
        let narrowing = self.narrowing.as_ref()?;
        let features = self.context.features;
        if features.has(Feature::NarrowedNodesNamePlugin) {
            let names = narrowing.plugins.iter().map(|plugin| plugin.name()).sorted().join(" ");
            return Some(format!("node(s) didn't satisfy plugin(s) [{names}]"));
        }
        features.has(Feature::NarrowedNodesAreFilteredOut).then(|| Reason::NarrowedOut.scheduler_text(features).into())
    }
}
