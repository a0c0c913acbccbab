//! Labels and the selectors that match them.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use itertools::Itertools;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::macros::{api_enums, api_structs};
use super::text::Text;

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
pub const ARCH_LABEL: &str = "kubernetes.io/arch";
pub const OS_LABEL: &str = "kubernetes.io/os";
pub const REGION_LABEL: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE_LABEL: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION_LABEL: &str = "failure-domain.beta.kubernetes.io/region";
pub const INSTANCE_TYPE_LABEL: &str = "node.kubernetes.io/instance-type";
pub const REVISION_LABEL: &str = "controller-revision-hash";
pub const TEMPLATE_HASH_LABEL: &str = "pod-template-hash";

/// A small immutable map, sorted by key. Clones share their entries.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextMap<V>(Arc<[(Text, V)]>);

pub type Labels = TextMap<Text>;

impl<V> TextMap<V> {
    pub fn get(&self, key: &str) -> Option<&V> {
        // A scan beats a binary search here: keys share long prefixes but rarely their length.
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &V)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The shared entries, for interning.
    pub fn entries_mut(&mut self) -> &mut Arc<[(Text, V)]> {
        &mut self.0
    }
}

impl<V: Clone> TextMap<V> {
    pub fn with(&self, key: Text, value: V) -> Self {
        self.0.iter().cloned().chain([(key, value)]).collect()
    }

    pub fn without(&self, key: &str) -> Self {
        self.0.iter().filter(|(name, _)| name != key).cloned().collect()
    }

    /// This map, with the entries of `defaults` for the keys that it lacks.
    pub fn or(&self, defaults: &Self) -> Self {
        if defaults.keys().all(|key| self.has(key)) {
            return self.clone();
        }
        defaults.0.iter().chain(self.0.iter()).cloned().collect()
    }
}

impl Labels {
    pub fn contains_all(&self, pairs: &Self) -> bool {
        pairs.iter().all(|(key, value)| self.get(key) == Some(value))
    }

    /// Each pair as a requirement of its own.
    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        self.iter().map(|(key, value)| Requirement::equals(key, value))
    }
}

impl<V> Default for TextMap<V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

/// Of two entries with one key, the later wins.
impl<V> FromIterator<(Text, V)> for TextMap<V> {
    fn from_iter<I: IntoIterator<Item = (Text, V)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        if entries.is_empty() {
            return Self::default();
        }
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self(entries.into())
    }
}

impl<V: Serialize> Serialize for TextMap<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for TextMap<V> {
    #[inline(never)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<V>(PhantomData<V>);

        impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
            type Value = TextMap<V>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect()
            }
        }

        deserializer.deserialize_map(Entries(PhantomData))
    }
}

api_enums! {
    pub enum Operator {
        In,
        NotIn,
        Exists,
        DoesNotExist,
        Gt,
        Lt,
        #[default]
        #[serde(other)]
        Unknown,
    }
}

api_structs! {
    /// One condition on one label.
    pub struct Requirement {
        pub key: Text,
        pub operator: Operator,
        pub values: Arc<[Text]>,
    }

    /// Where the API allows none at all, that is an `Option` and `None` matches nothing.
    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Requirement>,
    }
}

impl Requirement {
    pub fn equals(key: &Text, value: &Text) -> Self {
        Self { key: key.clone(), operator: Operator::In, values: [value.clone()].into() }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    /// Whether a label with this value, or an absent one, satisfies it.
    pub fn accepts(&self, value: Option<&Text>) -> bool {
        let listed = || value.is_some_and(|value| self.values.contains(value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.bound()?));
        match self.operator {
            _ if !self.is_valid() => false,
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
            Operator::Unknown => false,
        }
    }

    pub fn is_valid(&self) -> bool {
        match self.operator {
            Operator::In | Operator::NotIn => !self.values.is_empty(),
            Operator::Exists | Operator::DoesNotExist => self.values.is_empty(),
            Operator::Gt | Operator::Lt => self.bound().is_some(),
            Operator::Unknown => false,
        }
    }

    fn bound(&self) -> Option<i64> {
        match &*self.values {
            [only] => only.parse().ok(),
            _ => None,
        }
    }
}

/// In the notation of `kubectl --selector`, with an empty value made visible.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        let values = self.values.iter().map(|value| visible(value)).join(",");
        match (self.operator, self.values.len()) {
            (Operator::In, 1) => write!(f, "{key}={values}"),
            (Operator::NotIn, 1) => write!(f, "{key}!={values}"),
            (Operator::In, _) => write!(f, "{key} in ({values})"),
            (Operator::NotIn, _) => write!(f, "{key} notin ({values})"),
            (Operator::Exists, _) => write!(f, "{key}"),
            (Operator::DoesNotExist, _) => write!(f, "!{key}"),
            (Operator::Gt, _) => write!(f, "{key}>{values}"),
            (Operator::Lt, _) => write!(f, "{key}<{values}"),
            (Operator::Unknown, _) => write!(f, "{key} with an unknown operator"),
        }
    }
}

/// A label value for reading: an empty one is `""`.
pub fn visible(value: &str) -> &str {
    if value.is_empty() { "\"\"" } else { value }
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        labels.contains_all(&self.match_labels) && self.match_expressions.iter().all(|rule| rule.matches(labels))
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        self.match_labels.requirements().chain(self.match_expressions.iter().cloned())
    }

    /// Of the labels that it reads.
    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.match_labels.keys().chain(self.match_expressions.iter().map(|rule| &rule.key))
    }

    /// Adds `key <operator> (the pod's own value)` for each of `keys` that the pod carries.
    pub fn narrow_by_keys(&mut self, keys: &[Text], operator: Operator, own: &Labels) {
        for key in keys {
            let rule = own.get(key).map(|value| Requirement { operator, ..Requirement::equals(key, value) });
            self.match_expressions.extend(rule.filter(|rule| !self.match_expressions.contains(rule)));
        }
    }
}

impl From<Labels> for LabelSelector {
    fn from(match_labels: Labels) -> Self {
        Self { match_labels, match_expressions: Vec::new() }
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { f.write_str("any labels") } else { self.requirements().format(",").fmt(f) }
    }
}
