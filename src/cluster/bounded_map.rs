//! Answers that threads share.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{PoisonError, RwLock};

use foldhash::HashMap;

/// It forgets all once it has `MAX` entries, so that no cluster makes it grow without end.
pub struct BoundedMap<K, V, const MAX: usize>(RwLock<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone, const MAX: usize> BoundedMap<K, V, MAX> {
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    /// Two threads may both `make` the value, rather than one wait for the other.
    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = make();
            let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
            if entries.len() >= MAX {
                entries.clear();
            }
            entries.entry(key).or_insert(value).clone()
        })
    }
}

impl<K, V, const MAX: usize> Default for BoundedMap<K, V, MAX> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}
