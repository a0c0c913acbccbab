//! Finding custom resources, and what they own.

use std::sync::Arc;

use itertools::Itertools;

use super::coverage::Gap;
use super::snapshot::Cluster;
use crate::model::custom_kinds::marks::LABELLED_OWNERS;
use crate::model::{CustomObject, Key, Kind, Meta, Owner, Reference, Text, WorkloadId, group_of, is_built_in_group};

/// Owners may form a circle, and no real chain is longer.
const MAX_OWNERS: usize = 8;

impl Cluster {
    /// In the key's namespace, or else in none.
    pub fn custom(&self, group: &str, kind: &str, key: &Key) -> Option<&Arc<CustomObject>> {
        let table = &self.objects().custom;
        let key = CustomObject::key_of(group, kind, key);
        table.get(&key).or_else(|| table.named(&key.name))
    }

    pub fn custom_objects(
        &self,
        group: &str,
        kind: &str,
        namespace: &Text,
    ) -> impl Iterator<Item = &Arc<CustomObject>> + use<'_> {
        self.objects().custom.starting_with(CustomObject::key_of(group, kind, &Key::new(namespace, &Text::default())))
    }

    /// A reference without a namespace is to the object of that name in any, if there is just one.
    pub fn find_custom(&self, reference: &Reference) -> Option<&Arc<CustomObject>> {
        let (group, kind) = (reference.group(), &reference.kind);
        let anywhere = || {
            let all = self.objects().custom.iter();
            all.filter(|object| object.metadata.name == reference.name && object.is_a(group, kind)).exactly_one().ok()
        };
        self.custom(group, kind, &reference.key()).or_else(|| reference.namespace.is_empty().then(anywhere)?)
    }

    /// To follow the object's name.
    pub fn why_unseen(&self, reference: &Reference) -> String {
        match self.coverage.custom_gap(reference).or_else(|| self.coverage.gap(Kind::named_by(reference)?)) {
            Some(Gap::Forbidden | Gap::OnlyNamespace(_)) => "may not be read".to_owned(),
            Some(Gap::Failed(why)) => format!("could not be read ({why})"),
            _ => "is not in the data".to_owned(),
        }
    }

    pub fn metadata_at(&self, reference: &Reference) -> Option<&Meta> {
        match Kind::named_by(reference) {
            Some(kind) => self.objects().metadata(kind, &reference.key()),
            None => self.find_custom(reference).map(|object| &object.metadata),
        }
    }

    pub fn reference_to(&self, id: &WorkloadId) -> Reference {
        let mut reference = match Kind::of_workload(&id.kind) {
            Some(kind) => kind.reference(&id.key),
            None if id.is_pod() => Kind::Pod.reference(&id.key),
            // Only its pods say in which version it is served.
            None => {
                let seen = self.custom_workload(id).map(|object| object.reference());
                let named = || Some(self.owned_by(id).first()?.owner.as_ref()?.reference(&id.key.namespace));
                seen.or_else(named).unwrap_or_else(|| id.as_owner().reference(&id.key.namespace))
            }
        };
        let of_pod = || self.pod(&id.key).filter(|_| id.is_pod()).map(|pod| pod.uid);
        reference.uid = self.metadata_of(id).map(|metadata| metadata.uid).or_else(of_pod).unwrap_or_default();
        reference
    }

    /// The object behind an owner that has no type of its own.
    pub fn custom_workload(&self, id: &WorkloadId) -> Option<&Arc<CustomObject>> {
        self.custom(id.kind.group(), id.kind.name(), &id.key)
    }

    pub fn metadata_of(&self, id: &WorkloadId) -> Option<&Meta> {
        let typed = self.workload(id).map(|workload| &workload.metadata);
        typed.or_else(|| self.custom_workload(id).map(|object| &object.metadata))
    }

    fn owner_of(&self, id: &WorkloadId) -> Option<Owner> {
        if id.kind.is_owning_pod() {
            return self.pod(&id.key).filter(|pod| !pod.is_mirror())?.owner.as_deref().cloned();
        }
        let metadata = self.metadata_of(id)?;
        let by_label = LABELLED_OWNERS.iter().filter(|known| known.kind != id.kind.name()).find_map(|known| {
            let (key, wanted) = known.beside;
            metadata.labels.get(key).filter(|value| wanted.is_empty() || *value == wanted)?;
            let name = metadata.labels.get(known.name_label)?.clone();
            Some(Owner { api_version: known.api_version.into(), kind: known.kind.into(), name, ..Owner::default() })
        });
        // A ConfigMap or the like is named as an owner only so that both are deleted together.
        let governs = |owner: &&Owner| owner.controller || !is_built_in_group(group_of(&owner.api_version));
        by_label.or_else(|| metadata.owner().filter(governs).cloned())
    }

    /// The workload's owner, that one's owner and so on, as far as they are in sight, and the first that is not.
    pub fn owners_above(&self, id: &WorkloadId) -> impl Iterator<Item = Owner> + use<'_> {
        let namespace = id.key.namespace.clone();
        let next = move |owner: &Owner| self.owner_of(&WorkloadId::of_owner(&namespace, owner));
        std::iter::successors(self.owner_of(id), next).take(MAX_OWNERS)
    }

    /// The workloads with pods that this one has made, as a JobSet makes Jobs.
    pub fn parts_of(&self, id: &WorkloadId) -> Vec<WorkloadId> {
        let namespace = &id.key.namespace;
        let is_part =
            |other: &WorkloadId| self.owners_above(other).any(|owner| WorkloadId::of_owner(namespace, &owner) == *id);
        let nearby = self.by_owner.in_namespace(namespace).filter_map(|pods| pods.first());
        nearby.map(|pod| self.workload_of(pod)).dedup().filter(|other| other != id && is_part(other)).unique().collect()
    }
}
