//! Getting a claim a volume.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{ByHand, Cascade, Change, Operation, Operations, Patch, Recreation, expect_unowned};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{DEFAULT_CLASS_ANNOTATION, Key, Kind, Pvc, Reference, Text, WorkloadId};
use crate::simulation::{Name, Step, has_room_for_claim, steps};
use crate::words::{self, agree};

#[derive(Clone, Debug, PartialEq)]
pub struct SetClass {
    pub claims: Vec<Arc<Pvc>>,
    pub class: Text,
}

impl Remedy for SetClass {
    fn steps(&self) -> Vec<Step> {
        let step = |claim: &Arc<Pvc>| steps::ClaimClass {
            name: Name::claim(&claim.metadata.key()),
            class: self.class.clone(),
        };
        self.claims.iter().map(step).map(Step::from).collect()
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        self.claims.iter().map(|claim| set_class(cluster, claim, &self.class)).collect()
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let names = words::some(self.claims.iter().map(|claim| &claim.metadata.name), 2);
        format!("give {} {names} the StorageClass {}", agree(self.claims.len(), "PVC", "PVCs"), self.class)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        if self.claims.iter().all(|claim| claim.spec.storage_class_name.is_none()) {
            return Vec::new();
        }
        vec![
            "A PVC can't change its StorageClass, so it is made anew. It has no volume yet, so no data is lost."
                .to_owned(),
        ]
    }

    fn is_real(&self, cluster: &Cluster) -> bool {
        are_real(cluster, &self.claims)
    }
}

/// A class can be filled in, but not changed.
fn set_class(cluster: &Cluster, claim: &Pvc, class: &Text) -> Result<Operation, ByHand> {
    let classes = [json!(claim.spec.storage_class_name), json!(class)];
    let change = Change::of_field(reference_to(claim), &["spec", "storageClassName"], classes);
    if claim.spec.storage_class_name.is_none() && claim.class().is_none() {
        return Ok(Operation::OneWay(Patch::of(&change)));
    }
    recreation(cluster, claim, change).map(Operation::Recreate)
}

fn recreation(cluster: &Cluster, claim: &Pvc, change: Change) -> Result<Recreation, ByHand> {
    expect_unowned(cluster, &change.object)?;
    if !has_room_for_claim(cluster, claim) {
        return Err(ByHand::no_dry_run(&change.object));
    }
    Ok(Recreation::of_claim(change))
}

/// For the claims that a StatefulSet makes, since it would make a deleted one again at once, as it was.
#[derive(Clone, Debug, PartialEq)]
pub struct SetTemplateClass {
    pub target: WorkloadId,
    pub template: Text,
    pub class: Text,
    /// Those that were made from the template, and have no volume.
    pub claims: Vec<Arc<Pvc>>,
}

impl Remedy for SetTemplateClass {
    fn steps(&self) -> Vec<Step> {
        let Self { target, template, class, claims } = self.clone();
        let deletions = claims.into_iter().map(|claim| steps::Delete(Name::claim(&claim.metadata.key())).into());
        [steps::TemplateClass { target: (&target).into(), template, class }.into()]
            .into_iter()
            .chain(deletions)
            .collect()
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let object = cluster.reference_to(&self.target);
        expect_unowned(cluster, &object)?;
        let set = cluster.workload(&self.target).ok_or_else(|| ByHand::unseen(cluster, &object))?;
        let templates = |changed: Option<&Text>| {
            let all = set.spec.volume_claim_templates.iter().map(|own| {
                let class =
                    changed.filter(|_| own.metadata.name == self.template).or(own.spec.storage_class_name.as_ref());
                json!({ "metadata": { "name": own.metadata.name }, "spec": { "storageClassName": class } })
            });
            all.collect::<Value>()
        };
        let change =
            Change::of_field(object, &["spec", "volumeClaimTemplates"], [None, Some(&self.class)].map(templates));
        let discards = self.claims.iter().map(|claim| Operation::Discard(reference_to(claim)));
        Ok([Operation::Recreate(Recreation::new(change, Cascade::Orphan))].into_iter().chain(discards).collect())
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        format!(
            "in {}, give the volumeClaimTemplate {} the StorageClass {}",
            setting.name(&self.target),
            self.template,
            self.class
        )
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        let set = "A volumeClaimTemplate is fixed, so the StatefulSet is made anew while its pods run on.";
        vec![set.to_owned(), "The PVCs that are deleted have no volume yet, so no data is lost.".to_owned()]
    }

    fn is_real(&self, cluster: &Cluster) -> bool {
        are_real(cluster, &self.claims)
    }
}

fn reference_to(claim: &Pvc) -> Reference {
    Reference { uid: claim.metadata.uid, ..Kind::Pvc.reference(&claim.metadata.key()) }
}

fn are_real(cluster: &Cluster, claims: &[Arc<Pvc>]) -> bool {
    claims.iter().all(|claim| cluster.objects().pvcs.get(&claim.metadata.key()) == Some(claim))
}

#[derive(Clone, Debug, PartialEq)]
pub struct MakeDefault {
    pub class: Text,
}

impl Remedy for MakeDefault {
    fn steps(&self) -> Vec<Step> {
        vec![steps::DefaultClass(self.class.clone()).into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let object = Kind::StorageClass.reference(&Key::global(&self.class));
        let old = cluster.metadata_at(&object).and_then(|metadata| metadata.annotation(DEFAULT_CLASS_ANNOTATION));
        let path = ["metadata", "annotations", DEFAULT_CLASS_ANNOTATION];
        Ok(vec![Operation::Change(Change::of_field(object.clone(), &path, [json!(old), json!("true")]))])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("mark {} as the default StorageClass", self.class)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("Every PVC in the cluster that names no StorageClass gets {}.", self.class)]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyClass {
    pub from: Text,
    pub to: Text,
}

impl Remedy for CopyClass {
    fn steps(&self) -> Vec<Step> {
        vec![steps::CopyClass { from: self.from.clone(), to: self.to.clone() }.into()]
    }

    fn operations(&self, _: &Cluster) -> Operations {
        let metadata = json!({ "name": self.to, "uid": null, "resourceVersion": null, "annotations": null, "labels": null, "ownerReferences": null });
        let patch =
            Patch::merge(Kind::StorageClass.reference(&Key::global(&self.from)), json!({ "metadata": metadata }));
        Ok(vec![Operation::Copy { patch, name: self.to.clone() }])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("create StorageClass {} as a copy of {}", self.to, self.from)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("Every PVC that names {} gets storage like {}.", self.to, self.from)]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReuseVolume(pub Text);

impl Remedy for ReuseVolume {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Reuse(self.0.clone()).into()]
    }

    fn operations(&self, _: &Cluster) -> Operations {
        let object = Kind::Pv.reference(&Key::global(&self.0));
        Ok(vec![Operation::OneWay(Patch::merge(object, json!({ "spec": { "claimRef": null } })))])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("make the released PV {} available again", self.0)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec!["The pod gets whatever data the volume still holds.".to_owned()]
    }
}

/// Gives up the claim's volume for an empty one.
#[derive(Clone, Debug, PartialEq)]
pub struct ReplaceClaim {
    pub claim: Arc<Pvc>,
    /// A StatefulSet makes the new claim by itself.
    pub by_controller: bool,
}

impl Remedy for ReplaceClaim {
    fn steps(&self) -> Vec<Step> {
        let name = Name::claim(&self.claim.metadata.key());
        let mut all = vec![steps::Delete(name.clone()).into()];
        if !self.by_controller {
            let size = self.claim.size().unwrap_or_default();
            all.push(steps::CreateClaim { name, size, class: self.claim.class().cloned() }.into());
        }
        all
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let (object, name) = (reference_to(&self.claim), &self.claim.spec.volume_name);
        // Or the disk would be deleted with its claim.
        let retain =
            cluster.objects().pvs.named(name).filter(|own| own.spec.persistent_volume_reclaim_policy != "Retain").map(
                |_| {
                    let body = json!({ "spec": { "persistentVolumeReclaimPolicy": "Retain" } });
                    Operation::OneWay(Patch::merge(Kind::Pv.reference(&Key::global(name)), body))
                },
            );
        let replace = if self.by_controller {
            Operation::Discard(object)
        } else {
            let change = Change::of_field(object, &["spec", "volumeName"], [json!(name), Value::Null]);
            Operation::Recreate(Recreation { can_be_restored: false, ..recreation(cluster, &self.claim, change)? })
        };
        Ok(retain.into_iter().chain([replace]).collect())
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("give up the data of PVC {} for a new, empty volume", self.claim.metadata.name)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!(
            "DATA LOSS: the pod starts with an empty volume, without what is on {}.",
            self.claim.spec.volume_name
        )]
    }
}
