//! The steps that change claims, volumes and storage classes.

use std::sync::Arc;

use itertools::Itertools;

use super::driver::Simulation;
use super::error::StepError;
use super::names::Name;
use crate::model::{AccessMode, Meta, Object, PersistentVolume, Pvc, PvcSpec, Quantity, StorageClass, Text};

impl Simulation {
    fn find_class(&self, name: &Text) -> Result<&Arc<StorageClass>, StepError> {
        let classes = &self.cluster.objects().storage_classes;
        let names = || classes.iter().map(|class| class.metadata.name.as_str());
        classes.named(name).ok_or_else(|| StepError::unknown(name, "a storage class in this cluster", names()))
    }

    pub(super) fn create_claim(&mut self, name: &Name, size: Quantity, class: Option<&Text>) -> Result<(), StepError> {
        let key = name.new_key();
        if !name.is_claim() {
            return Err(StepError::malformed(&name.to_string(), "a claim, such as pvc/data"));
        }
        if self.cluster.objects().pvcs.get(&key).is_some() {
            return Err(StepError::Inapplicable(format!("claim {key} already exists")));
        }
        let mut spec = PvcSpec { access_modes: vec![AccessMode::ReadWriteOnce], ..PvcSpec::default() };
        spec.resources.requests = [("storage".into(), size)].into_iter().collect();
        spec.storage_class_name = class.map(|class| self.find_class(class).map(|_| class.clone())).transpose()?;
        self.ensure_claim(&key, &spec, None);
        Ok(())
    }

    pub(super) fn delete_claim(&mut self, name: &Name) -> Result<(), StepError> {
        let claim = name.find_claim(&self.cluster)?;
        let key = claim.metadata.key();
        if let Some(user) = self.cluster.users_of(&key).first() {
            return Err(StepError::Inapplicable(format!("claim {key} can't go while pod {} uses it", user.name())));
        }
        self.drop_claim(&claim);
        Ok(())
    }

    pub(super) fn set_claim_class(&mut self, name: &Name, class: &Text) -> Result<(), StepError> {
        self.find_class(class)?;
        let mut claim = Pvc::clone(&*name.find_claim(&self.cluster)?);
        if claim.is_bound() {
            return Err(StepError::Inapplicable(format!(
                "claim {} is bound, so its class is fixed",
                claim.metadata.key()
            )));
        }
        claim.spec.storage_class_name = Some(class.clone());
        claim.metadata.annotations = None;
        self.submit_claim(claim);
        Ok(())
    }

    pub(super) fn set_default_class(&mut self, name: &Text) -> Result<(), StepError> {
        let mut class = StorageClass::clone(self.find_class(name)?);
        class.metadata.annotations.get_or_insert_default().default_class = Some("true".into());
        self.put(Object::StorageClass(Arc::new(class)));
        self.resubmit_claims(|claim| claim.spec.storage_class_name.is_none());
        Ok(())
    }

    pub(super) fn copy_class(&mut self, from: &Text, to: &Text) -> Result<(), StepError> {
        if self.find_class(to).is_ok() {
            return Err(StepError::Inapplicable(format!("storage class {to} already exists")));
        }
        let metadata = Meta { name: to.clone(), ..Meta::default() };
        let class = StorageClass { metadata, ..StorageClass::clone(self.find_class(from)?) };
        self.put(Object::StorageClass(Arc::new(class)));
        self.resubmit_claims(|claim| claim.class() == Some(to));
        Ok(())
    }

    pub(super) fn reuse_volume(&mut self, name: &Text) -> Result<(), StepError> {
        let released = || self.cluster.objects().pvs.iter().filter(|volume| volume.status.phase == "Released");
        let unknown =
            || StepError::unknown(name, "a released volume", released().map(|volume| volume.metadata.name.as_str()));
        let mut volume =
            PersistentVolume::clone(released().find(|volume| volume.metadata.name == *name).ok_or_else(unknown)?);
        (volume.spec.claim_ref, volume.status.phase) = (None, "Available".into());
        let class = volume.class().cloned();
        self.put(Object::Pv(Arc::new(volume)));
        self.resubmit_claims(|claim| claim.class() == class.as_ref());
        Ok(())
    }

    pub(super) fn resubmit_claims(&mut self, concerned: impl Fn(&Pvc) -> bool) {
        let claims = self.cluster.objects().pvcs.iter().filter(|claim| !claim.is_bound() && concerned(claim));
        for claim in claims.cloned().collect_vec() {
            self.submit_claim(Pvc::clone(&claim));
        }
    }
}
