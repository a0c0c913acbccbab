//! Getting a claim a volume.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operation::{ObjectRef, Operation};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Key, Kind, Pvc, Text};
use crate::simulation::{Name, Step, steps};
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

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        Some(self.claims.iter().map(|claim| set_class(claim, &self.class)).collect())
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let names = words::some(self.claims.iter().map(|claim| &claim.metadata.name), 2);
        format!("give {} {names} the storage class {}", agree(self.claims.len(), "claim", "claims"), self.class)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        if self.claims.iter().all(|claim| claim.spec.storage_class_name.is_none()) {
            return Vec::new();
        }
        vec![
            "A class can't be changed, so the claim is made anew. It has no volume yet, so no data is lost.".to_owned(),
        ]
    }

    fn is_real(&self, cluster: &Cluster) -> bool {
        self.claims.iter().all(|claim| cluster.objects().pvcs.get(&claim.metadata.key()) == Some(claim))
    }
}

/// A class can be filled in, but not changed.
fn set_class(claim: &Pvc, class: &Text) -> Operation {
    let object = ObjectRef::Object(Kind::Pvc, claim.metadata.key());
    let mut patch = json!({ "spec": { "storageClassName": class } });
    if claim.spec.storage_class_name.is_none() && claim.class().is_none() {
        return Operation::Patch(object, patch);
    }
    patch["metadata"]["annotations"] = Value::Null;
    Operation::Recreate(object, patch)
}

#[derive(Clone, Debug, PartialEq)]
pub struct MakeDefault {
    pub class: Text,
}

impl Remedy for MakeDefault {
    fn steps(&self) -> Vec<Step> {
        vec![steps::DefaultClass(self.class.clone()).into()]
    }

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        let object = ObjectRef::Object(Kind::StorageClass, Key::global(&self.class));
        Some(vec![Operation::Annotate { object, key: "storageclass.kubernetes.io/is-default-class", value: "true" }])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("mark {} as the default storage class", self.class)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("Every claim in the cluster that names no class gets {}.", self.class)]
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

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        let metadata =
            json!({ "name": self.to, "uid": null, "resourceVersion": null, "annotations": null, "labels": null });
        let object = ObjectRef::Object(Kind::StorageClass, Key::global(&self.from));
        Some(vec![Operation::Copy(object, json!({ "metadata": metadata }))])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("create storage class {} as a copy of {}", self.to, self.from)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("Every claim that names {} gets storage like {}.", self.to, self.from)]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReuseVolume(pub Text);

impl Remedy for ReuseVolume {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Reuse(self.0.clone()).into()]
    }

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        let object = ObjectRef::Object(Kind::Pv, Key::global(&self.0));
        Some(vec![Operation::Patch(object, json!({ "spec": { "claimRef": null } }))])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("make the released volume {} available again", self.0)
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

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        let object = ObjectRef::Object(Kind::Pvc, self.claim.metadata.key());
        if self.by_controller {
            return Some(vec![Operation::Delete(object)]);
        }
        let patch = json!({ "metadata": { "annotations": null }, "spec": { "volumeName": null } });
        Some(vec![Operation::Recreate(object, patch)])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("give up the data of claim {} for a new, empty volume", self.claim.metadata.name)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!(
            "DATA LOSS: the pod starts with an empty volume, without what is on {}.",
            self.claim.spec.volume_name
        )]
    }
}
