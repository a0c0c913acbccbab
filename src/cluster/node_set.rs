//! Some nodes, as much of them as a sentence needs.

use crate::model::Text;

/// A count, and the first few names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeSet {
    pub count: usize,
    pub names: Vec<Text>,
}

impl NodeSet {
    pub const MAX_NAMES: usize = 3;

    pub fn add(&mut self, name: &Text) {
        self.count += 1;
        if self.names.len() < Self::MAX_NAMES {
            self.names.push(name.clone());
        }
    }
}

impl<'a> FromIterator<&'a Text> for NodeSet {
    fn from_iter<I: IntoIterator<Item = &'a Text>>(names: I) -> Self {
        let mut set = Self::default();
        names.into_iter().for_each(|name| set.add(name));
        set
    }
}
