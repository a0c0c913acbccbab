//! From labels to the selectors that may match them, and from a selector to the labels that it may match.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use itertools::Itertools;

use crate::model::{LabelSelector, Labels, Operator, Text};

/// Things that each have a selector. Selectors on the same keys are told apart by one lookup.
pub struct SelectorIndex<T> {
    items: Vec<T>,
    /// By namespace, or under `None` for the selectors that reach into any.
    scopes: HashMap<Option<Text>, HashMap<Vec<Text>, ByValues>>,
}

/// Positions among the items, by the hash of the values that their selectors demand.
type ByValues = HashMap<u64, Vec<usize>>;

fn hash_of<'a>(values: impl IntoIterator<Item = Option<&'a Text>>) -> Option<u64> {
    let mut hasher = FixedState::default().build_hasher();
    for value in values {
        value?.hash(&mut hasher);
    }
    Some(hasher.finish())
}

/// The labels for which the selector lists all that it accepts.
pub fn demands(selector: &LabelSelector) -> impl Iterator<Item = (&Text, &[Text])> {
    let pairs = selector.match_labels.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
    let lists = selector.match_expressions.iter().filter(|rule| rule.operator == Operator::In);
    pairs.chain(lists.map(|rule| (&rule.key, &*rule.values)))
}

impl<T> SelectorIndex<T> {
    pub fn new() -> Self {
        Self { items: Vec::new(), scopes: HashMap::default() }
    }

    pub fn insert(&mut self, namespace: Option<&Text>, selector: &LabelSelector, item: T) {
        let (single, lists): (Vec<_>, Vec<_>) = demands(selector).partition(|(_, values)| values.len() == 1);
        // One list at most, since each multiplies the entries.
        let used = single.into_iter().chain(lists.into_iter().min_by_key(|(_, values)| values.len()));
        let (keys, values): (Vec<_>, Vec<_>) = used.map(|(key, values)| (key.clone(), values)).unzip();
        let by_values = self.scopes.entry(namespace.cloned()).or_default().entry(keys).or_default();
        for combination in values.into_iter().multi_cartesian_product() {
            let hash = hash_of(combination.into_iter().map(Some)).unwrap_or_default();
            by_values.entry(hash).or_default().push(self.items.len());
        }
        self.items.push(item);
    }

    /// A superset of those that match, in the order in which they were inserted.
    pub fn candidates(&self, namespace: Option<&Text>, labels: &Labels) -> impl Iterator<Item = &T> + use<'_, T> {
        let key_sets = self.scopes.get(&namespace.cloned()).into_iter().flatten();
        let found =
            key_sets.filter_map(|(keys, by_values)| by_values.get(&hash_of(keys.iter().map(|key| labels.get(key)))?));
        found.flatten().copied().sorted_unstable().dedup().map(|position| &self.items[position])
    }
}

/// Things that each have labels, sorted by the hashes of those.
pub struct PairIndex<T>(Vec<(u64, T)>);

impl<T: Clone> PairIndex<T> {
    pub fn new<'a>(items: impl Iterator<Item = (&'a Labels, T)>) -> Self {
        let mut entries = Vec::new();
        for (labels, item) in items {
            entries.extend(labels.iter().map(|(key, value)| (Self::hash(key, value), item.clone())));
        }
        entries.sort_by_key(|(hash, _)| *hash);
        Self(entries)
    }

    fn hash(key: &Text, value: &Text) -> u64 {
        FixedState::default().hash_one((key, value))
    }

    fn with(&self, key: &Text, value: &Text) -> &[(u64, T)] {
        let wanted = Self::hash(key, value);
        let rest = &self.0[self.0.partition_point(|(hash, _)| *hash < wanted)..];
        &rest[..rest.partition_point(|(hash, _)| *hash == wanted)]
    }

    /// A superset of those that match, perhaps with repeats, if there is one of at most `max`.
    pub fn candidates(&self, selector: &LabelSelector, max: usize) -> Option<Vec<&T>> {
        let size = |(key, values): &(&Text, &[Text])| values.iter().map(|own| self.with(key, own).len()).sum::<usize>();
        let (key, values) = demands(selector).min_by_key(size).filter(|narrowest| size(narrowest) <= max)?;
        Some(values.iter().flat_map(|value| self.with(key, value)).map(|(_, item)| item).collect())
    }
}
