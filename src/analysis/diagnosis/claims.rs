//! Why a claim isn't bound.

use super::Obstacle;
use crate::cluster::Cluster;
use crate::engine::{ClaimFault, Context, Reason};
use crate::model::{Claim, Text};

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
    AwaitingProvisioner {
        class: Text,
        provisioner: Text,
    },
}

impl Unbound {
    fn of(cluster: &Cluster, claim: &Claim) -> Self {
        let objects = cluster.objects();
        let classes = || objects.storage_classes.iter().map(|class| class.metadata.name.clone()).collect();
        if let Some(name) = claim.spec.volume_name.non_empty() {
            let volume = objects.volumes.named(name);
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
            None => Self::ClassMissing { class: name.clone(), classes: classes() },
            Some(class) if class.provisions() => {
                Self::AwaitingProvisioner { class: name.clone(), provisioner: class.provisioner.clone() }
            }
            Some(_) => Self::NoFreeVolume { class: name.clone() },
        }
    }
}

/// For a reason that holds on every node.
pub(super) fn obstacle(context: &Context<'_>, reason: Reason) -> Obstacle {
    let Context { cluster, pod, .. } = *context;
    if let Reason::Claim { claim: name, fault: ClaimFault::Unbound } = &reason
        && let Some(claim) = cluster.objects().claims.get(&pod.key.sibling(name))
    {
        let failure = cluster.last_event("PersistentVolumeClaim", &claim.metadata.key(), claim.metadata.uid, |event| {
            matches!(event.reason.as_str(), "ProvisioningFailed" | "VolumeMismatch")
        });
        return Obstacle::Unbound {
            claim: name.clone(),
            why: Unbound::of(cluster, claim),
            event: failure.map(|event| event.message.clone()),
        };
    }
    Obstacle::Everywhere(reason)
}
