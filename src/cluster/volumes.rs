//! Finding the volumes that a claim could get, and the space that a new one could come from.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::derived::{Derived, Patched};
use super::label_index::LabelIndex;
use crate::model::{
    Key, LabelSelector, Labels, NodeSelector, Object, Objects, PersistentVolume, Quantity, StorageCapacity, Text,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Volumes {
    index: Patched<VolumeIndex, Text>,
    /// By storage class.
    space: Derived<HashMap<Text, LabelIndex<Arc<StorageCapacity>>>>,
}

#[derive(Default)]
struct VolumeIndex {
    /// By storage class, and in each list by [`preference`].
    free: HashMap<Option<Text>, LabelIndex<Arc<PersistentVolume>>>,
    promised: HashMap<Key, Vec<Arc<PersistentVolume>>>,
}

/// The volumes of one storage class that are available, and name no claim.
pub struct FreeVolumes<'a> {
    indexed: Option<&'a LabelIndex<Arc<PersistentVolume>>>,
    outdated: &'a HashSet<Text>,
    newer: Vec<&'a Arc<PersistentVolume>>,
}

fn is_free(volume: &PersistentVolume) -> bool {
    volume.spec.claim_ref.is_none() && volume.status.phase == "Available"
}

fn preference(volume: &PersistentVolume) -> (Quantity, &Text) {
    (volume.size(), &volume.metadata.name)
}

impl<'a> FreeVolumes<'a> {
    /// The smallest that reaches a node with these labels and is `usable`.
    pub fn smallest(
        &self,
        labels: &Labels,
        usable: impl Fn(&Arc<PersistentVolume>) -> bool,
    ) -> Option<&'a Arc<PersistentVolume>> {
        let will_do = |volume: &&Arc<PersistentVolume>| usable(volume) && volume.reaches(labels);
        let lists = self.indexed.into_iter().flat_map(|index| index.candidates(labels));
        let indexed = lists
            .filter_map(|list| list.iter().filter(|own| !self.outdated.contains(&own.metadata.name)).find(will_do));
        indexed.chain(self.newer.iter().copied().filter(will_do)).min_by_key(|volume| preference(volume))
    }
}

impl Volumes {
    pub fn note_change(&mut self, object: &Object) {
        match object {
            Object::Pv(volume) => self.index.note_change(&volume.metadata.name),
            Object::StorageCapacity(_) => self.space.reset(),
            _ => {}
        }
    }

    fn index(&self, objects: &Objects) -> (&VolumeIndex, &HashSet<Text>) {
        self.index.get(|| {
            let mut index = VolumeIndex::default();
            let all = || objects.pvs.iter();
            for volume in all().filter(|volume| is_free(volume)).sorted_by_key(|volume| preference(volume)) {
                let term = volume.spec.node_affinity.required.as_ref().and_then(NodeSelector::only_term);
                let rules = term.unwrap_or_default().match_expressions;
                index.free.entry(volume.class().cloned()).or_default().insert(volume.clone(), rules);
            }
            for volume in all() {
                if let Some(claim) = &volume.spec.claim_ref {
                    index.promised.entry(claim.key()).or_default().push(volume.clone());
                }
            }
            index
        })
    }

    pub fn free<'a>(&'a self, objects: &'a Objects, class: Option<&Text>) -> FreeVolumes<'a> {
        let (index, outdated) = self.index(objects);
        let changed = outdated.iter().filter_map(|name| objects.pvs.named(name));
        let newer = changed.filter(|volume| is_free(volume) && volume.class() == class).collect();
        FreeVolumes { indexed: index.free.get(&class.cloned()), outdated, newer }
    }

    /// Those whose `claimRef` has this namespace and name, sorted by their own names.
    pub fn naming<'a>(
        &self,
        objects: &'a Objects,
        claim: &Key,
    ) -> impl Iterator<Item = &'a Arc<PersistentVolume>> + use<'a> {
        let (index, outdated) = self.index(objects);
        let indexed = index.promised.get(claim).into_iter().flatten().map(|volume| &volume.metadata.name);
        let current = indexed.chain(outdated).filter_map(|name| objects.pvs.named(name));
        let naming = current.filter(|volume| volume.spec.claim_ref.as_ref().is_some_and(|own| own.key() == *claim));
        naming.sorted_by_key(|volume| &volume.metadata.name).dedup_by(|a, b| Arc::ptr_eq(a, b))
    }

    /// The space that is published for a storage class and reaches a node with these labels.
    pub fn space<'a>(
        &'a self,
        objects: &Objects,
        class: &Text,
        labels: &Labels,
    ) -> impl Iterator<Item = &'a Arc<StorageCapacity>> {
        let by_class = self.space.get(|| {
            let mut by_class = HashMap::<_, LabelIndex<_>>::default();
            for space in objects.storage_capacities.iter() {
                let rules = space.node_topology.iter().flat_map(LabelSelector::requirements);
                by_class.entry(space.storage_class_name.clone()).or_default().insert(space.clone(), rules);
            }
            by_class
        });
        let candidates = by_class.get(class).into_iter().flat_map(|index| index.candidates(labels)).flatten();
        candidates.filter(|space| space.node_topology.as_ref().is_some_and(|selector| selector.matches(labels)))
    }
}
