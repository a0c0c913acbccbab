//! Which nodes hold which container images.

use std::sync::Arc;

use imbl::OrdMap;

use crate::model::{Image, Node, Text};

/// The nodes that list one image name, sorted by name, each with its entry for the image.
///
/// A node is held only for its name, so it may be an older copy.
#[derive(Clone, Debug, Default)]
pub struct Holders(Vec<(Arc<Node>, Arc<Image>)>);

impl PartialEq for Holders {
    fn eq(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|holders| holders.0.iter().map(|(node, image)| (node.name(), image)));
        own.eq(theirs)
    }
}

impl Holders {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Nodes may disagree about the size; the scheduler goes by the first that it saw.
    pub fn size(&self) -> i64 {
        self.0.first().map_or(0, |(_, image)| image.size_bytes)
    }

    pub fn include(&self, node: &Text) -> bool {
        self.find(node).is_ok()
    }

    fn find(&self, name: &Text) -> Result<usize, usize> {
        // Lists bring the nodes in order.
        if self.0.last().is_some_and(|(last, _)| last.name() < name) {
            return Err(self.0.len());
        }
        self.0.binary_search_by(|(node, _)| node.name().cmp(name))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Images(OrdMap<Text, Arc<Holders>>);

fn names(node: &Node) -> impl Iterator<Item = (&Text, &Arc<Image>)> {
    node.status.images.iter().flat_map(|image| image.names.iter().map(move |name| (name, image)))
}

impl Images {
    pub fn get(&self, name: &str) -> Option<&Holders> {
        self.0.get(name).map(|holders| &**holders)
    }

    pub fn add(&mut self, node: &Arc<Node>) {
        for (name, image) in names(node) {
            let holders = Arc::make_mut(self.0.entry(name.clone()).or_default());
            if let Err(index) = holders.find(node.name()) {
                holders.0.insert(index, (node.clone(), image.clone()));
            }
        }
    }

    pub fn remove(&mut self, node: &Node) {
        for (name, _) in names(node) {
            let Some(holders) = self.0.get_mut(name) else { continue };
            if let Ok(index) = holders.find(node.name()) {
                Arc::make_mut(holders).0.remove(index);
            }
            if holders.0.is_empty() {
                self.0.remove(name);
            }
        }
    }
}
