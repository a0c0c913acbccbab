//! The objects of one kind.

use std::sync::Arc;

use imbl::OrdMap;

use super::meta::Key;
use super::text::Text;

/// The objects of one kind, by key. A clone shares all that neither side changes.
#[derive(Debug, PartialEq)]
pub struct ObjectTable<T>(OrdMap<Key, Arc<T>>);

impl<T> ObjectTable<T> {
    pub fn get(&self, key: &Key) -> Option<&Arc<T>> {
        self.0.get(key)
    }

    /// For a cluster-wide kind.
    pub fn named(&self, name: &Text) -> Option<&Arc<T>> {
        self.0.get(&Key::global(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.0.values()
    }

    pub fn in_namespace<'a>(&'a self, namespace: &'a Text) -> impl Iterator<Item = &'a Arc<T>> {
        let from = Key::new(namespace, &Text::default());
        self.0.range(from..).take_while(move |(key, _)| key.namespace == *namespace).map(|(_, object)| object)
    }

    /// Returns the object that it replaces.
    pub(super) fn insert(&mut self, key: Key, object: Arc<T>) -> Option<Arc<T>> {
        self.0.insert(key, object)
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<T>> {
        self.0.remove(key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Clone for ObjectTable<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for ObjectTable<T> {
    fn default() -> Self {
        Self(OrdMap::new())
    }
}
