//! Why no node has the labels that a pod asks for.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Clause, Obstacle};
use crate::analysis::NodeSet;
use crate::cluster::Cluster;
use crate::engine::{Context, Origin, node_checks};
use crate::model::{HOSTNAME_LABEL, NAME_FIELD, NodeTerm, Operator, Requirement, Text};

/// What the nodes do have, in place of a label that a pod asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelHints {
    /// The key's values, the most common first.
    pub values: Vec<(Text, NodeSet)>,
    /// The one of them that was probably meant.
    pub near_value: Option<Text>,
    /// If no node has the key: a key that was probably meant, by its spelling or because it has the wanted value.
    pub near_key: Option<Text>,
}

/// The candidate that a slip of the keyboard would turn into `wanted`.
fn nearest<'a>(wanted: &str, candidates: impl Iterator<Item = &'a Text>) -> Option<&'a Text> {
    let distance = |candidate: &Text| strsim::osa_distance(&wanted.to_lowercase(), &candidate.to_lowercase());
    let close = candidates
        .filter(|candidate| distance(candidate) <= (wanted.len() / 4).clamp(1, 2))
        .min_set_by_key(|candidate| distance(candidate));
    // With several equally close, as among zones and hostnames, none is more likely than another.
    close.into_iter().exactly_one().ok()
}

impl LabelHints {
    pub fn of(cluster: &Cluster, rule: &Requirement) -> Self {
        let mut by_value = BTreeMap::<&Text, NodeSet>::new();
        for node in cluster.nodes() {
            if let Some(value) = node.labels().get(&rule.key) {
                by_value.entry(value).or_default().add(node.name());
            }
        }
        let wanted = || rule.values.iter().filter(|_| rule.operator == Operator::In);
        let near_value = wanted().find_map(|value| nearest(value, by_value.keys().copied())).cloned();
        let near_key = by_value.is_empty().then(|| {
            let pairs = || cluster.nodes().iter().flat_map(|node| node.labels().iter());
            let last_part = |key: &str| key.rsplit('/').next().unwrap_or_default().to_lowercase();
            let with_value = || {
                pairs()
                    .filter(|(_, value)| !matches!(value.as_str(), "" | "true" | "false") && wanted().contains(value))
            };
            nearest(&rule.key, pairs().map(|(key, _)| key).unique())
                .or_else(|| pairs().map(|(key, _)| key).unique().find(|key| last_part(key) == last_part(&rule.key)))
                .or_else(|| with_value().map(|(key, _)| key).next())
        });
        let values = by_value.into_iter().map(|(value, nodes)| (value.clone(), nodes));
        Self {
            values: values.sorted_by_key(|(_, nodes)| std::cmp::Reverse(nodes.count)).collect(),
            near_value,
            near_key: near_key.flatten().cloned(),
        }
    }
}

pub(super) fn clause(context: &Context<'_>, origin: Origin) -> Clause {
    Clause::Labels(
        origin,
        node_checks(context).into_iter().filter(|(of, _)| *of == origin).map(|(_, term)| term).collect(),
    )
}

fn matching(cluster: &Cluster, terms: &[NodeTerm]) -> NodeSet {
    cluster
        .nodes()
        .iter()
        .filter(|node| terms.iter().any(|term| term.matches(&node.node)))
        .map(|node| node.name())
        .collect()
}

pub(super) fn obstacle(context: &Context<'_>) -> Option<Obstacle> {
    let cluster = context.cluster;
    let mut clauses = Vec::new();
    for (origin, terms) in &node_checks(context).into_iter().chunk_by(|(origin, _)| *origin) {
        let terms = terms.map(|(_, term)| term).collect_vec();
        let nodes = matching(cluster, &terms);
        if nodes.count == 0 {
            return terms.iter().find_map(|term| unmatched_term(cluster, origin, term));
        }
        clauses.push((Clause::Labels(origin, terms), nodes));
    }
    (clauses.len() > 1).then_some(Obstacle::Contradiction(clauses))
}

/// Either one of the term's requirements holds nowhere, or they only hold on different nodes.
fn unmatched_term(cluster: &Cluster, origin: Origin, term: &NodeTerm) -> Option<Obstacle> {
    let labels = term
        .match_expressions
        .iter()
        .map(|rule| (rule, NodeTerm { match_expressions: vec![rule.clone()], ..NodeTerm::default() }));
    let fields = term
        .match_fields
        .iter()
        .map(|rule| (rule, NodeTerm { match_fields: vec![rule.clone()], ..NodeTerm::default() }));
    let mut clauses = Vec::new();
    for (rule, alone) in labels.chain(fields) {
        let nodes = matching(cluster, std::slice::from_ref(&alone));
        if nodes.count > 0 {
            clauses.push((Clause::Labels(origin, vec![alone]), nodes));
            continue;
        }
        return Some(match (rule.key.as_str(), rule.operator, &*rule.values) {
            (NAME_FIELD | HOSTNAME_LABEL, Operator::In, [name]) if cluster.node(name).is_none() => {
                Obstacle::NodeGone(name.clone())
            }
            _ => Obstacle::NoSuchLabel { origin, rule: rule.clone(), hints: LabelHints::of(cluster, rule) },
        });
    }
    // A requirement that every node meets is no party to the contradiction.
    clauses.retain(|(_, nodes)| nodes.count < cluster.nodes().len());
    (clauses.len() > 1).then_some(Obstacle::Contradiction(clauses))
}
