//! Words for claims and volumes.

use super::{Wording, quote};
use crate::diagnosis::{Mismatch, Provisioning, Unbound};
use crate::engine::{PvcFault, Reason, Unprovidable};
use crate::model::{Pod, Resource, Text};
use crate::report::reasons;
use crate::words;

pub const NO_NODE_AT_FAULT: &str = "No node is at fault.";

/// A claim's disk, which can only be used in some place.
pub struct PinnedDisk<'a> {
    claim: &'a Text,
    /// `in eu-west-1b`, `on worker-3`, or what else it needs.
    pub place: String,
}

impl<'a> PinnedDisk<'a> {
    pub fn of(reason: &'a Reason) -> Option<Self> {
        match reason {
            Reason::VolumeElsewhere { claim, volume } => Some(Self { claim, place: reasons::place(volume) }),
            Reason::VolumeInOtherZone { claim, zones, .. } => {
                Some(Self { claim, place: format!("in {}", zones.replace("__", " or ")) })
            }
            _ => None,
        }
    }

    pub fn node(&self) -> Option<&str> {
        self.place.strip_prefix("on ")
    }

    /// To follow the word "claim".
    pub fn binding(&self) -> String {
        let disk = if self.node().is_some() { "a local volume" } else { "a disk" };
        format!("{} is bound to {disk} {}", self.claim, self.place)
    }
}

pub fn stranded(reason: &Reason) -> Wording {
    let Some(disk) = PinnedDisk::of(reason) else { return Wording::plain(reasons::brief(reason)) };
    let binding = disk.binding();
    match disk.node() {
        Some(node) => Wording::new(
            format!("its local disk is on {node}, which is gone"),
            format!("Claim {binding}, and no such node exists any more."),
        ),
        None => Wording::new(
            format!("its disk is {}, where there is no node", disk.place),
            format!("Claim {binding}, and the cluster has no node there."),
        ),
    }
    .then("Deleting the pod changes nothing: the claim stays bound.")
}

/// For the faults of a claim that deserve more than their brief form.
pub fn unusable_claim(reason: &Reason, pod: &Pod, unlisted: bool) -> Option<Wording> {
    let headline = reasons::brief(reason);
    Some(match reason {
        Reason::Pvc { claim, fault: PvcFault::Missing } if unlisted => {
            Wording::plain(format!("claim {claim} is not in the files"))
                .then("Either it doesn't exist, or the dump left claims out.")
        }
        Reason::Pvc { claim, fault: PvcFault::Missing } => Wording::new(
            headline,
            format!("It mounts claim {claim}, which doesn't exist in namespace {}.", pod.namespace()),
        )
        .then(NO_NODE_AT_FAULT),
        Reason::Pvc { fault: PvcFault::Terminating, .. } => {
            Wording::plain(headline).then("No new pod may use it, and it only goes once no placed pod does.")
        }
        Reason::PvcInUse { claim, holder } => {
            let place = holder.node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
            Wording::new(
                format!("its claim is held by {}", holder.name()),
                format!("Claim {claim} is ReadWriteOncePod, and {}{place} is using it.", holder.key),
            )
        }
        _ => return None,
    })
}

pub fn unbound(claim: &Text, why: &Unbound, event: Option<&Text>) -> Wording {
    let existing = |classes: &[Text]| match classes {
        [] => "the cluster has no class at all".to_owned(),
        _ => format!("the cluster has {}", words::some(classes, 5)),
    };
    let (headline, story) = match why {
        Unbound::NoDefaultClass { classes } => (
            "its claim has no class, and none is the default".to_owned(),
            format!(
                "names no storageClassName and no class is marked as the default ({}), so nothing provisions it, and \
                 no classless volume suits it",
                existing(classes)
            ),
        ),
        Unbound::NoClass => (
            "its claim has no class and no volume".to_owned(),
            "has no storage class, so nothing provisions it, and no classless volume has been bound to it".to_owned(),
        ),
        Unbound::ClassMissing { class, classes, near } => (
            match near {
                Some(near) => format!("no storage class {class}; meant {near}?"),
                None => format!("storage class {class} doesn't exist"),
            },
            format!("asks for storage class {class}, which doesn't exist; {}", existing(classes)),
        ),
        Unbound::NamedVolume { volume, exists: false, .. } => {
            (format!("its volume {volume} doesn't exist"), format!("names volume {volume}, which doesn't exist"))
        }
        Unbound::NamedVolume { volume, held_by: Some(holder), .. } => (
            "its volume is reserved for another claim".to_owned(),
            format!("names volume {volume}, whose claimRef points to another or an earlier claim, {holder}"),
        ),
        Unbound::NamedVolume { volume, .. } => (
            format!("its claim won't bind to volume {volume}"),
            format!("names volume {volume}, but has not been bound to it"),
        ),
        Unbound::NoFreeVolume { class } => no_free_volume(class),
        Unbound::AwaitingProvisioner { class, provisioner } => (
            provisioner_headline(provisioner, event),
            format!(
                "(class {class}) must be bound before the pod is placed, and {provisioner} has not made its volume"
            ),
        ),
    };
    Wording::new(headline, format!("Claim {claim} {story}."))
        .then_some(event.map(|event| quote::after("Its last event says", event)))
}

fn no_free_volume(class: &Text) -> (String, String) {
    (
        format!("no free volume of class {class} suits it"),
        format!("is of class {class}, which provisions nothing, and no existing volume suits it"),
    )
}

fn provisioner_headline(provisioner: &str, failure: Option<&Text>) -> String {
    match failure {
        Some(failure) => format!("provisioning fails: {}", quote::gist(failure)),
        None => format!("waiting for a volume from {provisioner}"),
    }
}

/// A claim that waits for its pod can get a volume on none of the nodes that are left.
pub fn no_volume(claim: &Text, why: &Unprovidable) -> Wording {
    let (headline, story) = match why {
        Unprovidable::NoFreeVolume { class } => no_free_volume(class),
        Unprovidable::OutsideTopology { class } => (
            format!("no node is where class {class} provisions"),
            format!("is of class {class}, whose allowedTopologies match no node that the pod could use"),
        ),
        Unprovidable::BeingProvisionedOn(node) => (
            format!("its claim is tied to {node}"),
            format!("is being provisioned for {node}, by its selected-node annotation, and the pod can't go there"),
        ),
    };
    Wording::new(headline, format!("Claim {claim} {story}."))
}

pub fn near_volume(volume: &Text, mismatch: &Mismatch) -> String {
    let size = |quantity| words::quantity(&Resource::EphemeralStorage, quantity);
    let fault = match mismatch {
        Mismatch::Claimed { by, released: true } => {
            format!("is Released, and stays reserved for the deleted claim {by} until its claimRef is removed")
        }
        Mismatch::Claimed { by, .. } => format!("belongs to claim {by}"),
        Mismatch::Class(Some(class)) => format!("is of class {class}"),
        Mismatch::Class(None) => "has no class".to_owned(),
        Mismatch::TooSmall { has, wanted } => format!("has {} where the claim asks for {}", size(*has), size(*wanted)),
        Mismatch::Lacks(mode) => format!("doesn't offer {mode:?}"),
        Mismatch::Mode(mode) => format!("has volumeMode {mode:?}"),
        Mismatch::Labels => "doesn't match the claim's selector".to_owned(),
        Mismatch::Stranded => "has a node affinity that matches no node".to_owned(),
    };
    format!("The closest volume, {volume}, {fault}.")
}

/// `fits` says how many nodes it fits, as the start of a sentence.
pub fn provisioning(volume: &Provisioning, fits: &str) -> Wording {
    let provisioner = volume.provisioner.as_ref().map_or("its provisioner", Text::as_str);
    let start = format!("{fits}, but {provisioner} has not made the volume of claim {}", volume.claim);
    Wording::new(
        provisioner_headline(provisioner, volume.failure.as_ref()),
        match &volume.failure {
            Some(failure) => quote::after(&start, failure),
            None => format!("{start} yet. If that lasts, check that the provisioner is installed and running."),
        },
    )
}
