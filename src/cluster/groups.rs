//! An index from a key to the objects that share it.

use std::sync::Arc;

use imbl::OrdMap;

use super::node_info::PodInfo;
use crate::model::{
    Attachment, Event, Key, Pod, ResourceClaim, ResourceSlice, Text, Workload, WorkloadId, WorkloadKind,
};

/// Up to this many groups, looking at each is quicker than an index.
pub const FEW_GROUPS: usize = if cfg!(test) { 1 } else { 32 };

/// Gives the members of a group an order that doesn't depend on when they arrived.
pub trait Member {
    fn rank(&self) -> (&Text, &Text);
}

impl Member for Pod {
    fn rank(&self) -> (&Text, &Text) {
        (self.name(), self.namespace())
    }
}

impl Member for PodInfo {
    fn rank(&self) -> (&Text, &Text) {
        self.pod.rank()
    }
}

macro_rules! ranked_by_name {
    ($($kind:ty),*) => {$(
        impl Member for $kind {
            fn rank(&self) -> (&Text, &Text) {
                (&self.metadata.name, &self.metadata.namespace)
            }
        }
    )*};
}

ranked_by_name!(Attachment, Event, ResourceClaim, ResourceSlice, Workload);

#[derive(Debug, PartialEq)]
pub struct Groups<K: Ord, T>(OrdMap<K, Arc<Vec<Arc<T>>>>);

impl<K: Ord + Clone, T: Member> Groups<K, T> {
    pub fn get(&self, key: &K) -> &[Arc<T>] {
        self.0.get(key).map_or(&[], |members| members)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &[Arc<T>])> {
        self.0.iter().map(|(key, members)| (key, members.as_slice()))
    }

    /// The groups whose keys are `first` or later.
    pub fn starting_at(&self, first: K) -> impl Iterator<Item = (&K, &[Arc<T>])> {
        self.0.range(first..).map(|(key, members)| (key, members.as_slice()))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, key: K, member: &Arc<T>) {
        let members = Arc::make_mut(self.0.entry(key).or_default());
        if let Err(index) = members.binary_search_by(|known| known.rank().cmp(&member.rank())) {
            members.insert(index, member.clone());
        }
    }

    pub fn remove(&mut self, key: &K, member: &Arc<impl Member>) {
        let Some(members) = self.0.get_mut(key) else { return };
        if let Ok(index) = members.binary_search_by(|known| known.rank().cmp(&member.rank())) {
            Arc::make_mut(members).remove(index);
        }
        if members.is_empty() {
            self.0.remove(key);
        }
    }

    pub fn take(&mut self, key: &K) -> Vec<Arc<T>> {
        self.0.remove(key).map(Arc::unwrap_or_clone).unwrap_or_default()
    }
}

impl<K: Ord + Clone, T> Clone for Groups<K, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Ord, T> Default for Groups<K, T> {
    fn default() -> Self {
        Self(OrdMap::new())
    }
}

impl<T: Member> Groups<WorkloadId, T> {
    pub fn in_namespace<'a>(&'a self, namespace: &'a Text) -> impl Iterator<Item = &'a [Arc<T>]> {
        let first = WorkloadId::new(WorkloadKind::MIN, Key::new(namespace, &Text::default()));
        self.starting_at(first).take_while(move |(id, _)| id.key.namespace == *namespace).map(|(_, members)| members)
    }
}
