//! What is worked out from a snapshot when it is first asked for, and shared by its clones until they change.
//!
//! None of it counts when snapshots are compared.

use std::any::Any;
use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

/// Each lookup goes through this many changes at most, and then the index is made anew.
const MAX_CHANGED: usize = if cfg!(test) { 4 } else { 512 };

pub struct Derived<T>(Arc<OnceLock<T>>);

impl<T> Derived<T> {
    /// `make` must not use the thread pool, since a thread of the pool that waits here takes on no other work.
    pub fn get(&self, make: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(make)
    }

    pub fn reset(&mut self) {
        match Arc::get_mut(&mut self.0) {
            Some(own) => drop(own.take()),
            None => self.0 = Arc::default(),
        }
    }
}

/// For a higher layer, whose types can't be named here. It holds a value of one type.
pub type Memo = Derived<Arc<dyn Any + Send + Sync>>;

impl Memo {
    /// Only the type that was asked for first is kept.
    pub fn of<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        self.get(|| Arc::new(T::default())).clone().downcast().unwrap_or_default()
    }
}

impl<T> Clone for Derived<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> fmt::Debug for Derived<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Derived")
    }
}

/// An index over things that change too often to make it anew each time. It notes which have changed since.
pub struct Patched<I, K> {
    index: Derived<I>,
    changed: Arc<HashSet<K>>,
}

impl<I, K: Clone + Eq + Hash> Patched<I, K> {
    /// The index, and the keys about which it may be wrong.
    pub fn get(&self, make: impl FnOnce() -> I) -> (&I, &HashSet<K>) {
        (self.index.get(make), &self.changed)
    }

    /// For an index in which a key that has gone does no harm. One that is yet to be made must not lack the key for a
    /// clone that still has it.
    pub fn note_removal(&mut self) {
        if self.index.0.get().is_none() {
            self.index.reset();
        }
    }

    pub fn note_change(&mut self, key: &K) {
        if self.index.0.get().is_some() && self.changed.len() < MAX_CHANGED {
            if !self.changed.contains(key) {
                Arc::make_mut(&mut self.changed).insert(key.clone());
            }
            return;
        }
        self.index.reset();
        if !self.changed.is_empty() {
            self.changed = Arc::default();
        }
    }
}

impl<I, K> Clone for Patched<I, K> {
    fn clone(&self) -> Self {
        Self { index: self.index.clone(), changed: self.changed.clone() }
    }
}

impl<I, K> Default for Patched<I, K> {
    fn default() -> Self {
        Self { index: Derived::default(), changed: Arc::default() }
    }
}

impl<I, K> PartialEq for Patched<I, K> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<I, K> fmt::Debug for Patched<I, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Patched")
    }
}
