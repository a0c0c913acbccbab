//! Finds the few things that may reach a node among many that are each tied to one, such as local volumes.

use foldhash::HashMap;

use crate::model::{Labels, Operator, Requirement, Text};

pub struct LabelIndex<'a, T> {
    tied: HashMap<Text, HashMap<Text, Vec<&'a T>>>,
    loose: Vec<&'a T>,
}

impl<'a, T> LabelIndex<'a, T> {
    pub fn new() -> Self {
        Self { tied: HashMap::default(), loose: Vec::new() }
    }

    /// `rules` are requirements that every node must meet for `item` to reach it.
    pub fn insert(&mut self, item: &'a T, rules: impl IntoIterator<Item = Requirement>) {
        match rules.into_iter().find(|rule| rule.operator == Operator::In) {
            Some(rule) => {
                let by_value = self.tied.entry(rule.key).or_default();
                rule.values.iter().for_each(|value| by_value.entry(value.clone()).or_default().push(item));
            }
            None => self.loose.push(item),
        }
    }

    /// A superset of the items that reach a node with these labels.
    pub fn candidates<'s>(&'s self, labels: &'s Labels) -> impl Iterator<Item = &'a T> + 's {
        let tied = self.tied.iter().filter_map(|(key, by_value)| by_value.get(labels.get(key)?));
        tied.flatten().chain(&self.loose).copied()
    }
}
