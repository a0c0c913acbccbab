//! Finds the few things that may reach a node among many that are each tied to one, such as local volumes.

use foldhash::HashMap;

use crate::model::{Labels, Operator, Requirement, Text};

pub struct LabelIndex<T> {
    tied: HashMap<Text, HashMap<Text, Vec<T>>>,
    loose: Vec<T>,
}

impl<T> Default for LabelIndex<T> {
    fn default() -> Self {
        Self { tied: HashMap::default(), loose: Vec::new() }
    }
}

impl<T: Clone> LabelIndex<T> {
    /// `rules` are requirements that every node must meet for `item` to reach it.
    pub fn insert(&mut self, item: T, rules: impl IntoIterator<Item = Requirement>) {
        match rules.into_iter().find(|rule| rule.operator == Operator::In) {
            Some(rule) => {
                let by_value = self.tied.entry(rule.key).or_default();
                rule.values.iter().for_each(|value| by_value.entry(value.clone()).or_default().push(item.clone()));
            }
            None => self.loose.push(item),
        }
    }

    /// Lists that together hold all the items that reach a node with these labels, each in the order of insertion.
    pub fn candidates<'s>(&'s self, labels: &Labels) -> impl Iterator<Item = &'s [T]> {
        let tied = self.tied.iter().filter_map(|(key, by_value)| by_value.get(labels.get(key)?));
        tied.chain([&self.loose]).map(Vec::as_slice)
    }
}
