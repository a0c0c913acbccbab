//! Why a claim isn't bound, and what its pod waits for.

use itertools::Itertools;

use super::labels;
use super::root_cause::{Obstacle, Remark};
use crate::cluster::Cluster;
use crate::engine::{Context, PvcFault, Reason, Unprovidable};
use crate::model::{AccessMode, Kind, PersistentVolume, Pod, Pvc, Quantity, Text, VolumeMode};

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
    AwaitingProvisioner {
        class: Text,
        provisioner: Text,
    },
}

/// Why an existing volume doesn't suit a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// Its `claimRef` names this claim, which is gone if the volume is `released`.
    Claimed {
        by: Text,
        released: bool,
    },
    Class(Option<Text>),
    TooSmall {
        has: Quantity,
        wanted: Quantity,
    },
    Lacks(AccessMode),
    Mode(VolumeMode),
    Labels,
    /// Its node affinity matches no node.
    Stranded,
}

/// A claim whose volume is being made, now that the scheduler has picked a node for its pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provisioning {
    pub claim: Text,
    pub provisioner: Option<Text>,
    pub failure: Option<Text>,
}

impl Provisioning {
    pub(super) fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let objects = cluster.objects();
        let claims = pod.claims().filter_map(|key| objects.pvcs.get(&key));
        claims.filter(|claim| claim.spec.volume_name.is_empty()).find_map(|claim| {
            // A provisioner that gives up takes the selected node off the claim again.
            let failure = last_failure(cluster, claim);
            let class = claim.class().and_then(|name| objects.storage_classes.named(name));
            (claim.selected_node().is_some() || failure.is_some()).then(|| Self {
                claim: claim.metadata.name.clone(),
                provisioner: class.map(|class| class.provisioner.clone()),
                failure,
            })
        })
    }
}

fn last_failure(cluster: &Cluster, claim: &Pvc) -> Option<Text> {
    let event = cluster.last_event(Kind::Pvc, &claim.metadata.key(), claim.metadata.uid, |event| {
        matches!(event.reason.as_str(), "ProvisioningFailed" | "VolumeMismatch")
    })?;
    Some(event.message.clone())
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
                let near = labels::nearest(name, classes.iter()).cloned();
                Self::ClassMissing { class: name.clone(), classes, near }
            }
            Some(class) if class.provisions() => {
                Self::AwaitingProvisioner { class: name.clone(), provisioner: class.provisioner.clone() }
            }
            Some(_) => Self::NoFreeVolume { class: name.clone() },
        }
    }
}

/// For a reason that holds on every node.
pub fn obstacle(context: &Context<'_>, reason: Reason) -> Obstacle {
    let Context { cluster, pod, .. } = *context;
    if let Reason::Pvc { claim: name, fault: PvcFault::Unbound } = &reason
        && let Some(claim) = cluster.objects().pvcs.get(&pod.key.sibling(name))
    {
        return Obstacle::Unbound {
            claim: name.clone(),
            why: Unbound::of(cluster, claim),
            event: last_failure(cluster, claim),
        };
    }
    Obstacle::Everywhere(reason)
}

fn mismatches(claim: &Pvc, volume: &PersistentVolume) -> impl Iterator<Item = Mismatch> {
    let (wants, has) = (&claim.spec, &volume.spec);
    let holder = has.claim_ref.as_ref();
    let holder = holder.filter(|holder| holder.key() != claim.metadata.key() || !holder.uid.may_be(claim.metadata.uid));
    let released = volume.status.phase == "Released";
    let all = [
        holder.map(|holder| Mismatch::Claimed { by: holder.key().to_string().into(), released }),
        (volume.class() != claim.class()).then(|| Mismatch::Class(volume.class().cloned())),
        claim
            .size()
            .filter(|size| *size > volume.size())
            .map(|wanted| Mismatch::TooSmall { has: volume.size(), wanted }),
        wants.access_modes.iter().find(|mode| !has.access_modes.contains(mode)).copied().map(Mismatch::Lacks),
        (wants.volume_mode != has.volume_mode).then_some(Mismatch::Mode(has.volume_mode)),
        wants.selector.as_ref().filter(|selector| !selector.matches(&volume.metadata.labels)).map(|_| Mismatch::Labels),
    ];
    all.into_iter().flatten()
}

/// For a claim that must make do with an existing volume: the one that comes closest, and what is wrong with it.
pub fn near_volume(context: &Context<'_>, obstacle: &Obstacle) -> Option<Remark> {
    let Context { cluster, pod, .. } = *context;
    let name = match obstacle {
        Obstacle::Unbound { why: Unbound::AwaitingProvisioner { .. } | Unbound::NamedVolume { .. }, .. } => {
            return None;
        }
        Obstacle::Unbound { claim, .. } => claim,
        Obstacle::Rejected(_, groups) => match &groups.first()?.reason {
            Reason::NoVolume { claim, why: Unprovidable::NoFreeVolume { .. } } => claim,
            _ => return None,
        },
        _ => return None,
    };
    let claim = cluster.objects().pvcs.get(&pod.key.sibling(name))?;
    let is_in_use = |volume: &PersistentVolume| volume.status.phase == "Bound";
    // A volume in use is only worth naming to show that the class has run out.
    let is_relevant =
        |volume: &PersistentVolume| !is_in_use(volume) || (claim.class().is_some() && volume.class() == claim.class());
    let volumes = cluster.objects().pvs.iter().filter(|volume| is_relevant(volume));
    let (volume, faults) = volumes
        .map(|volume| (volume, mismatches(claim, volume).collect_vec()))
        .filter(|(volume, faults)| volume.class() == claim.class() || faults.len() == 1)
        .min_by_key(|(volume, faults)| (is_in_use(volume), volume.class() != claim.class(), faults.len()))?;
    let is_stranded = || !cluster.nodes().iter().any(|node| volume.reaches(node.labels()));
    let mismatch = faults.into_iter().next().or_else(|| is_stranded().then_some(Mismatch::Stranded))?;
    Some(Remark::NearVolume { volume: volume.metadata.name.clone(), mismatch })
}
