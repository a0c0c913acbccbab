//! A claim isn't bound, and its class doesn't wait for a pod to be placed.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::cluster::Cluster;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::label_hints::likeliest;
use crate::diagnosis::phrases::NO_NODE_AT_FAULT;
use crate::diagnosis::phrases::storage::no_free_volume;
use crate::diagnosis::provisioning::last_failure;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::{Context, PvcFault, Reason};
use crate::fixes::Impact;
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Pvc, Text};
use crate::words::{self, Wording, quote};

entries! {
    NO_DEFAULT = "storage-class-unset",
        "A PVC names no StorageClass, none is the default, and no volume suits it",
        "Install a provisioner with a default StorageClass, or create a PersistentVolume for {claim|the PVC}";
    CLASS_MISSING = "storage-class-missing",
        "A PVC names a StorageClass that doesn't exist",
        "Create the StorageClass {class|that the claim names}, with its provisioner, or make {claim|the PVC} anew \
         with a class that exists";
    UNBOUND = "pvc-unbound",
        "A PVC isn't bound, and nothing provisions it",
        "Create a PersistentVolume that suits {claim|the PVC} in class, size and access mode, or free the one that \
         it names";
}

#[derive(Clone, Debug, PartialEq)]
pub struct PvcUnbound {
    pub claim: Text,
    pub why: Unbound,
    event: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unbound {
    /// It names no class, and none of `classes` is the default.
    NoDefaultClass {
        classes: Vec<Text>,
    },
    /// It asks for a volume without a class, or is yet to be given the default one.
    NoClass,
    ClassMissing {
        class: Text,
        classes: Vec<Text>,
        near: Option<Text>,
    },
    /// It names a volume, which may not exist or may belong to another claim.
    NamedVolume {
        volume: Text,
        exists: bool,
        held_by: Option<Text>,
    },
    /// Its class makes no volumes, and no existing one suits it.
    NoFreeVolume {
        class: Text,
    },
}

impl Rule for PvcUnbound {
    fn entry(&self) -> &'static Entry {
        match self.why {
            Unbound::NoDefaultClass { .. } => &NO_DEFAULT,
            Unbound::ClassMissing { .. } => &CLASS_MISSING,
            _ => &UNBOUND,
        }
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        let class = if let Unbound::ClassMissing { class, .. } = &self.why { class.as_str() } else { "" };
        let claim = format!("PVC {}", self.claim);
        let step = self.entry().step(Check::get_all("storageclasses,pv", &[]), &[("claim", &claim), ("class", &class)]);
        vec![if matches!(self.why, Unbound::NoFreeVolume { .. }) {
            step.standing(Standing::Among(Impact::Provision))
        } else {
            step
        }]
    }

    fn shared_cause(&self) -> Option<String> {
        match &self.why {
            Unbound::NoDefaultClass { .. } => Some("no StorageClass is the default".to_owned()),
            Unbound::ClassMissing { class, .. } => Some(format!("StorageClass {class} doesn't exist")),
            _ => None,
        }
    }
}

impl ObstacleRule for PvcUnbound {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Pvc { claim: name, fault: PvcFault::Unbound } = scene.reason()? else { return None };
        let Context { cluster, pod, .. } = *scene.context;
        let claim = cluster.objects().pvcs.get(&pod.key.sibling(name))?;
        Some(Self { claim: name.clone(), why: Unbound::of(cluster, claim), event: last_failure(cluster, claim) })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { claim, why, event } = self;
        let event = event.as_ref();
        let existing = |classes: &[Text]| match classes {
            [] => "the cluster has no StorageClass at all".to_owned(),
            _ => format!("the cluster has {}", words::some(classes, 5)),
        };
        let (headline, story) = match why {
            Unbound::NoDefaultClass { classes } => (
                "its PVC has no StorageClass, and none is the default".to_owned(),
                format!(
                    "names no storageClassName and no class is marked as the default ({}), so nothing provisions it, and \
                 no classless volume suits it",
                    existing(classes)
                ),
            ),
            Unbound::NoClass => (
                "its PVC has no StorageClass and no volume".to_owned(),
                "has no StorageClass, so nothing provisions it, and no classless volume has been bound to it"
                    .to_owned(),
            ),
            Unbound::ClassMissing { class, classes, near } => (
                match near {
                    Some(near) => format!("no StorageClass {class}; meant {near}?"),
                    None => format!("StorageClass {class} doesn't exist"),
                },
                format!("asks for StorageClass {class}, which doesn't exist; {}", existing(classes)),
            ),
            Unbound::NamedVolume { volume, exists: false, .. } => {
                (format!("its PV {volume} doesn't exist"), format!("names PV {volume}, which doesn't exist"))
            }
            Unbound::NamedVolume { volume, held_by: Some(holder), .. } => (
                "its volume is reserved for another PVC".to_owned(),
                format!("names PV {volume}, whose claimRef points to another or an earlier PVC, {holder}"),
            ),
            Unbound::NamedVolume { volume, .. } => (
                format!("its PVC won't bind to PV {volume}"),
                format!("names PV {volume}, but has not been bound to it"),
            ),
            Unbound::NoFreeVolume { class } => no_free_volume(class),
        };
        Wording::new(headline, format!("PVC {claim} {story}."))
            .then_some(event.map(|event| quote::after("Its last event says", event)))
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }

    fn closing(&self) -> Option<&'static str> {
        Some(NO_NODE_AT_FAULT)
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::Pvc { claim, fault: PvcFault::Unbound } => storage::unbound(failure.case, claim),
            _ => Vec::new(),
        })
    }
}

impl Unbound {
    fn of(cluster: &Cluster, claim: &Pvc) -> Self {
        let objects = cluster.objects();
        let classes = || objects.storage_classes.iter().map(|class| class.metadata.name.clone()).collect();
        if let Some(name) = claim.spec.volume_name.non_empty() {
            let volume = objects.pvs.named(name);
            let holder = volume.and_then(|volume| volume.spec.claim_ref.as_ref());
            let other =
                holder.filter(|holder| holder.key() != claim.metadata.key() || !holder.uid.may_be(claim.metadata.uid));
            return Self::NamedVolume {
                volume: name.clone(),
                exists: volume.is_some(),
                held_by: other.map(|holder| holder.key().to_string().into()),
            };
        }
        let Some(name) = claim.class() else {
            let wants_default = claim.spec.storage_class_name.is_none()
                && !objects.storage_classes.iter().any(|class| class.is_default());
            return if wants_default { Self::NoDefaultClass { classes: classes() } } else { Self::NoClass };
        };
        match objects.storage_classes.named(name) {
            None => {
                let classes: Vec<Text> = classes();
                let near = likeliest(name, classes.iter()).cloned();
                Self::ClassMissing { class: name.clone(), classes, near }
            }
            Some(_) => Self::NoFreeVolume { class: name.clone() },
        }
    }
}
