//! All that is known of the labels of a node that doesn't exist yet.

use std::collections::BTreeMap;

use super::labels::Labels;
use super::text::Text;
use super::value_set::ValueSet;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RequirementSet(BTreeMap<Text, ValueSet>);

impl RequirementSet {
    pub fn get(&self, key: &str) -> Option<&ValueSet> {
        self.0.get(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &ValueSet)> {
        self.0.iter()
    }

    pub fn allows(&self, key: &str, value: &str) -> bool {
        self.get(key).is_none_or(|values| values.contains(value))
    }

    pub fn narrow(&mut self, key: &Text, values: &ValueSet) {
        let narrowed = self.get(key).map_or_else(|| values.clone(), |own| own.intersection(values));
        self.replace(key, narrowed);
    }

    pub fn replace(&mut self, key: &Text, values: ValueSet) {
        self.0.insert(key.clone(), values);
    }

    pub fn narrow_by(&mut self, other: &Self) {
        for (key, values) in other.iter() {
            self.narrow(key, values);
        }
    }

    /// Those of `wanted` that no such node meets. A label that this set doesn't name is absent, unless it `is_open`.
    pub fn conflicts<'a>(
        &'a self,
        wanted: &'a Self,
        is_open: impl Fn(&str) -> bool + 'a,
    ) -> impl Iterator<Item = (&'a Text, &'a ValueSet)> {
        wanted.iter().filter(move |(key, values)| match self.get(key) {
            Some(own) => !own.overlaps(values),
            None => !values.allows_absence() && !is_open(key),
        })
    }

    pub fn meets(&self, wanted: &Self, is_open: impl Fn(&str) -> bool) -> bool {
        self.conflicts(wanted, is_open).next().is_none()
    }

    /// Those of one such node.
    pub fn example_labels(&self) -> Labels {
        let present = self.iter().filter(|(_, values)| !values.allows_absence());
        present.filter_map(|(key, values)| Some((key.clone(), values.example()?))).collect()
    }
}

/// Entries with one key narrow each other.
impl FromIterator<(Text, ValueSet)> for RequirementSet {
    fn from_iter<I: IntoIterator<Item = (Text, ValueSet)>>(entries: I) -> Self {
        let mut set = Self::default();
        for (key, values) in entries {
            set.narrow(&key, &values);
        }
        set
    }
}

impl From<&Labels> for RequirementSet {
    fn from(labels: &Labels) -> Self {
        labels.iter().map(|(key, value)| (key.clone(), ValueSet::only(value.clone()))).collect()
    }
}
