//! The objects of one kind.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use imbl::OrdMap;

use super::meta::Key;
use super::text::Text;

/// How a table holds an object.
pub trait Slot<T>: Clone {
    fn new(object: Arc<T>) -> Self;

    fn object(&self) -> Option<&Arc<T>>;
}

/// For a kind with so many objects that another pointer for each would tell.
impl<T> Slot<T> for Arc<T> {
    fn new(object: Arc<T>) -> Self {
        object
    }

    fn object(&self) -> Option<&Arc<T>> {
        Some(self)
    }
}

/// The same type for every kind, so that the map is compiled once and not for each.
#[derive(Clone)]
pub struct Erased(Arc<dyn Any + Send + Sync>);

impl<T: Send + Sync + 'static> Slot<T> for Erased {
    fn new(object: Arc<T>) -> Self {
        Self(Arc::new(object))
    }

    fn object(&self) -> Option<&Arc<T>> {
        self.0.downcast_ref()
    }
}

/// The objects of one kind, by key. A clone shares all that neither side changes.
pub struct ObjectTable<T, S = Erased>(OrdMap<Key, S>, PhantomData<T>);

impl<T, S: Slot<T>> ObjectTable<T, S> {
    pub fn get(&self, key: &Key) -> Option<&Arc<T>> {
        self.0.get(key)?.object()
    }

    /// For a cluster-wide kind.
    pub fn named(&self, name: &Text) -> Option<&Arc<T>> {
        self.get(&Key::global(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.0.values().filter_map(Slot::object)
    }

    pub fn in_namespace<'a>(&'a self, namespace: &'a Text) -> impl Iterator<Item = &'a Arc<T>> {
        let from = Key::new(namespace, &Text::default());
        self.0
            .range(from..)
            .take_while(move |(key, _)| key.namespace == *namespace)
            .filter_map(|(_, slot)| slot.object())
    }

    /// Those of a namespace whose names start with `prefix`.
    pub fn starting_with(&self, prefix: Key) -> impl Iterator<Item = &Arc<T>> {
        let entries = self.0.range(prefix.clone()..);
        entries
            .take_while(move |(key, _)| key.namespace == prefix.namespace && key.name.starts_with(prefix.name.as_str()))
            .filter_map(|(_, slot)| slot.object())
    }

    /// Returns the object that it replaces.
    pub(super) fn insert(&mut self, key: Key, object: Arc<T>) -> Option<Arc<T>> {
        self.0.insert(key, S::new(object))?.object().cloned()
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<T>> {
        self.0.remove(key)?.object().cloned()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T, S: Clone> Clone for ObjectTable<T, S> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T, S> Default for ObjectTable<T, S> {
    fn default() -> Self {
        Self(OrdMap::new(), PhantomData)
    }
}

impl<T: PartialEq, S: Slot<T>> PartialEq for ObjectTable<T, S> {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0) || (self.len() == other.len() && self.iter().eq(other.iter()))
    }
}

impl<T: fmt::Debug, S: Slot<T>> fmt::Debug for ObjectTable<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
