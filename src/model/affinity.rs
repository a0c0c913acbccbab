//! The rules by which a pod chooses nodes and neighbours.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::labels::{LabelSelector, Labels, Operator, Requirement};
use super::macros::{api_enums, api_structs};
use super::node::Node;
use super::text::Text;

pub const NAME_FIELD: &str = "metadata.name";

api_structs! {
    pub struct Affinity {
        #[serde(rename = "nodeAffinity")]
        pub node: NodeAffinity,
        #[serde(rename = "podAffinity")]
        pub pod_affinity: Arc<PodAffinity>,
        #[serde(rename = "podAntiAffinity")]
        pub pod_anti_affinity: Arc<PodAffinity>,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<PreferredNodeTerm>,
    }

    /// Matches a node that any one term matches.
    pub struct NodeSelector {
        #[serde(rename = "nodeSelectorTerms")]
        pub terms: Vec<NodeTerm>,
    }

    pub struct NodeTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }

    pub struct PreferredNodeTerm {
        pub weight: i32,
        pub preference: NodeTerm,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<Arc<PodTerm>>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<WeightedPodTerm>,
    }

    pub struct PodTerm {
        pub label_selector: Option<LabelSelector>,
        pub namespaces: Vec<Text>,
        pub namespace_selector: Option<LabelSelector>,
        pub topology_key: Text,
        pub match_label_keys: Vec<Text>,
        pub mismatch_label_keys: Vec<Text>,
    }

    pub struct WeightedPodTerm {
        pub weight: i32,
        #[serde(rename = "podAffinityTerm")]
        pub term: Arc<PodTerm>,
    }

    pub struct SpreadConstraint {
        pub max_skew: i32,
        pub topology_key: Text,
        pub when_unsatisfiable: WhenUnsatisfiable,
        pub label_selector: Option<LabelSelector>,
        pub min_domains: Option<i32>,
        pub node_affinity_policy: Option<InclusionPolicy>,
        pub node_taints_policy: Option<InclusionPolicy>,
        pub match_label_keys: Vec<Text>,
    }
}

api_enums! {
    pub enum WhenUnsatisfiable {
        #[default]
        DoNotSchedule,
        ScheduleAnyway,
    }

    pub enum InclusionPolicy {
        #[default]
        Honor,
        Ignore,
    }
}

impl Affinity {
    /// Of affinity and of anti-affinity, required or not.
    pub fn pod_terms(&self) -> impl Iterator<Item = &Arc<PodTerm>> {
        self.pod_affinity.terms().chain(self.pod_anti_affinity.terms())
    }

    /// The keys of the pods' labels that it reads, with repeats.
    pub fn watched_labels(&self) -> impl Iterator<Item = &Text> {
        self.pod_terms().flat_map(|term| &term.label_selector).flat_map(LabelSelector::keys)
    }
}

impl PodAffinity {
    /// The required ones, then the preferred.
    pub fn terms(&self) -> impl Iterator<Item = &Arc<PodTerm>> {
        self.required.iter().chain(self.preferred.iter().map(|weighted| &weighted.term))
    }
}

impl NodeSelector {
    pub fn matches(&self, node: &Node) -> bool {
        self.terms.iter().any(|term| term.matches(node))
    }

    /// As volumes are matched: the scheduler knows only the node's labels there, and takes field requirements as met.
    pub fn matches_labels(&self, labels: &Labels) -> bool {
        self.terms.iter().any(|term| !term.is_empty() && term.match_expressions.iter().all(|rule| rule.matches(labels)))
    }

    /// What every node that it matches has to meet, if it has just one term.
    pub fn only_term(&self) -> Option<LabelSelector> {
        let only = self.terms.iter().exactly_one().ok()?;
        Some(LabelSelector { match_labels: Labels::default(), match_expressions: only.match_expressions.clone() })
    }

    /// The requirements on labels, of all terms.
    pub fn expressions(&self) -> impl Iterator<Item = &Requirement> {
        self.terms.iter().flat_map(|term| &term.match_expressions)
    }
}

impl NodeTerm {
    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }

    pub fn matches(&self, node: &Node) -> bool {
        !self.is_empty() && self.checks(node).all(|check| check.met)
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.match_expressions.iter().chain(&self.match_fields)
    }

    /// Each requirement, held against the node.
    pub fn checks<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = RequirementCheck<'a>> {
        let fields = self.match_fields.iter().map(|rule| {
            let found = (rule.key == NAME_FIELD).then_some(node.name());
            RequirementCheck { rule, found, met: is_valid_field(rule) && rule.accepts(found) }
        });
        self.match_expressions.iter().map(|rule| RequirementCheck::of_label(rule, node)).chain(fields)
    }
}

fn is_valid_field(rule: &Requirement) -> bool {
    matches!(rule.operator, Operator::In | Operator::NotIn) && rule.values.len() == 1
}

/// One requirement and what a node has for it.
#[derive(Clone, Copy)]
pub struct RequirementCheck<'a> {
    pub rule: &'a Requirement,
    pub found: Option<&'a Text>,
    pub met: bool,
}

impl<'a> RequirementCheck<'a> {
    pub fn of_label(rule: &'a Requirement, node: &'a Node) -> Self {
        let found = node.labels().get(&rule.key);
        Self { rule, found, met: rule.accepts(found) }
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.terms.iter().map(|term| term.requirements().join(",")).format(" or ").fmt(f)
    }
}

impl PodTerm {
    /// Whether it is about its own pod's namespace alone.
    pub fn is_local(&self) -> bool {
        self.namespaces.is_empty() && self.namespace_selector.is_none()
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.label_selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// Whether a term of a pod in `own` namespace reaches into `other`, whose labels are only looked up if needed.
    pub fn reaches(&self, own: &Text, other: &Text, labels_of_other: impl FnOnce() -> Labels) -> bool {
        match &self.namespace_selector {
            None if self.namespaces.is_empty() => own == other,
            None => self.namespaces.contains(other),
            Some(selector) => self.namespaces.contains(other) || selector.matches(&labels_of_other()),
        }
    }
}

impl SpreadConstraint {
    pub fn is_hard(&self) -> bool {
        self.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule
    }

    pub fn honors_affinity(&self) -> bool {
        self.node_affinity_policy != Some(InclusionPolicy::Ignore)
    }

    pub fn honors_taints(&self) -> bool {
        self.node_taints_policy == Some(InclusionPolicy::Honor)
    }
}
