//! The indexes that are made on demand, as a snapshot offers them.

use std::sync::Arc;

use super::snapshot::Cluster;
use super::volumes::FreeVolumes;
use crate::model::{Hpa, Key, Labels, Pdb, PersistentVolume, Pod, Service, StorageCapacity, Text, WorkloadId};

impl Cluster {
    pub fn budgets_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a Arc<Pdb>> {
        self.policies.budgets_of(self.objects(), pod)
    }

    pub fn services_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a Arc<Service>> {
        self.policies.services_of(self.objects(), pod)
    }

    pub fn hpa_of(&self, id: &WorkloadId) -> Option<&Arc<Hpa>> {
        self.policies.hpa_of(self.objects(), id)
    }

    pub fn free_volumes(&self, class: Option<&Text>) -> FreeVolumes<'_> {
        self.volumes.free(self.objects(), class)
    }

    pub fn volumes_naming(&self, claim: &Key) -> impl Iterator<Item = &Arc<PersistentVolume>> + use<'_> {
        self.volumes.naming(self.objects(), claim)
    }

    pub fn storage_space<'a>(
        &'a self,
        class: &Text,
        labels: &Labels,
    ) -> impl Iterator<Item = &'a Arc<StorageCapacity>> {
        self.volumes.space(self.objects(), class, labels)
    }
}
