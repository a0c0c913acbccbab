//! What the nodes do have, in place of a label that a pod asks for.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::cluster::{Cluster, NodeSet};
use crate::model::{Operator, OrderedBy, Requirement, Text};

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
pub fn likeliest<'a>(wanted: &str, candidates: impl Iterator<Item = &'a Text>) -> Option<&'a Text> {
    let (wanted, max) = (wanted.to_lowercase(), (wanted.len() / 4).clamp(1, 2));
    let candidates = candidates.filter(|candidate| candidate.len().abs_diff(wanted.len()) <= max);
    let distances = candidates.map(|candidate| (strsim::osa_distance(&wanted, &candidate.to_lowercase()), candidate));
    let close = distances.filter(|(distance, _)| *distance <= max).min_set_by_key(|(distance, _)| *distance);
    // With several equally close, as among hostnames, none is more likely than another.
    close.into_iter().exactly_one().ok().map(|(_, candidate)| candidate)
}

/// Whether two values name neighbours in a series, as zones and machine types do, rather than one being a typo.
fn are_siblings(one: &str, other: &str) -> bool {
    let digits = |value: &str| value.chars().filter(char::is_ascii_digit).collect::<String>();
    let stem = |value: &str| value.char_indices().last().map(|(index, _)| value[..index].to_owned());
    let is_numbered = |stem: &String| stem.ends_with(|last: char| last.is_ascii_digit() || last == '-');
    digits(one) != digits(other) || (stem(one) == stem(other) && stem(one).is_some_and(|stem| is_numbered(&stem)))
}

/// For a key that no node has: one that is spelt nearly alike, differs only in its prefix, or has a wanted value.
pub fn near_key<'a>(cluster: &'a Cluster, key: &str, wanted: &[Text]) -> Option<&'a Text> {
    let pairs = || cluster.nodes().iter().flat_map(|node| node.labels().iter());
    let keys = pairs().map(|(key, _)| key).unique().collect_vec();
    let last_part = |key: &str| key.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_telling = |value: &Text| !matches!(value.as_str(), "" | "true" | "false") && wanted.contains(value);
    likeliest(key, keys.iter().copied())
        .or_else(|| keys.iter().copied().find(|other| last_part(other) == last_part(key)))
        .or_else(|| pairs().find(|(_, value)| is_telling(value)).map(|(key, _)| key))
}

impl LabelHints {
    pub fn of(cluster: &Cluster, rule: &Requirement) -> Self {
        let mut by_value = BTreeMap::<&Text, NodeSet>::new();
        for node in cluster.nodes() {
            if let Some(value) = node.labels().get(&rule.key) {
                by_value.entry(value).or_default().add(node.name());
            }
        }
        let wanted: &[Text] = if rule.operator == Operator::In { &rule.values } else { &[] };
        let typo_of =
            |value: &Text| likeliest(value, by_value.keys().copied()).filter(|near| !are_siblings(value, near));
        let near_value = wanted.iter().find_map(typo_of).cloned();
        let near_key = by_value.is_empty().then(|| near_key(cluster, &rule.key, wanted)).flatten().cloned();
        let values = by_value.into_iter().map(|(value, nodes)| (value.clone(), nodes));
        Self { values: values.ordered_by(|(_, nodes)| std::cmp::Reverse(nodes.count)).collect(), near_value, near_key }
    }

    /// The value of the nodes that the pod was probably meant for: the near one, or the only one.
    pub fn meant_value(&self) -> Option<&Text> {
        self.near_value.as_ref().or(self.values.iter().map(|(value, _)| value).exactly_one().ok())
    }
}
