//! For a claim that must make do with an existing volume: the one that comes closest, and what is wrong with it.

use itertools::Itertools;

use super::rule::{Finding, RemarkRule};
use crate::cluster::Cluster;
use crate::diagnosis::entry::Particulars;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::obstacles::{NoVolume, Obstacle, Unbound};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::engine::{Context, Unprovidable};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{AccessMode, PersistentVolume, Pvc, Quantity, Resource, Text, Time, VolumeMode};
use crate::model::{Key, Kind};
use crate::words;

entries! {
    MISMATCH = "volume-mismatch",
        "A volume that looks meant for its PVC differs from what the PVC asks",
        "Make the claim anew to match {volume|the volume} in {what|what differs}, or correct that in the \
         PersistentVolume";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NearVolume {
    volume: Text,
    mismatch: Mismatch,
    /// A volume that would suit, with the claim that took it though this one would have done.
    taken: Option<(Text, Key)>,
}

/// Why an existing volume doesn't suit a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Mismatch {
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

impl Mismatch {
    /// What would have to be written otherwise, unless the volume is just taken.
    fn field(&self) -> Option<&'static str> {
        match self {
            Self::Claimed { .. } => None,
            Self::Class(_) => Some("storageClassName"),
            Self::TooSmall { .. } => Some("capacity"),
            Self::Lacks(_) => Some("accessModes"),
            Self::Mode(_) => Some("volumeMode"),
            Self::Labels => Some("the selector and the labels"),
            Self::Stranded => Some("a node that exists, in the volume's nodeAffinity"),
        }
    }
}

impl NearVolume {
    fn named(finding: &Finding<'_>, claim: &Text, volume: &Text) -> Option<Self> {
        let Context { cluster, pod, .. } = *finding.scene.context;
        let claim = cluster.objects().pvcs.get(&pod.key.sibling(claim))?;
        let mismatch = mismatches(claim, cluster.objects().pvs.named(volume)?).next()?;
        mismatch.field().is_some().then(|| Self { volume: volume.clone(), mismatch, taken: None })
    }
}

impl Rule for NearVolume {
    fn entry(&self) -> &'static Entry {
        &MISMATCH
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        let step = |what| {
            let particulars: &Particulars<'_> = &[("volume", &format!("PV {}", self.volume)), ("what", &what)];
            MISMATCH.step(Check::describe(Kind::Pv, &Key::global(&self.volume)), particulars).standing(Standing::First)
        };
        self.mismatch.field().map(step).into_iter().collect()
    }
}

impl RemarkRule for NearVolume {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Context { cluster, pod, .. } = *finding.scene.context;
        let name = match finding.obstacle {
            Obstacle::PvcUnbound(unbound) => match unbound.why {
                Unbound::NamedVolume { ref volume, .. } => return Self::named(finding, &unbound.claim, volume),
                _ => &unbound.claim,
            },
            Obstacle::NoVolume(NoVolume { claim, why: Unprovidable::NoFreeVolume { .. }, .. }) => claim,
            _ => return None,
        };
        let claim = cluster.objects().pvcs.get(&pod.key.sibling(name))?;
        let is_in_use = |volume: &PersistentVolume| volume.status.phase == "Bound";
        // A volume in use is only worth naming to show that the class has run out.
        let is_relevant = |volume: &PersistentVolume| {
            !is_in_use(volume) || (claim.class().is_some() && volume.class() == claim.class())
        };
        let volumes = cluster.objects().pvs.iter().filter(|volume| is_relevant(volume));
        let (volume, faults) = volumes
            .map(|volume| (volume, mismatches(claim, volume).collect_vec()))
            .filter(|(volume, faults)| volume.class() == claim.class() || faults.len() == 1)
            .min_by_key(|(volume, faults)| (is_in_use(volume), volume.class() != claim.class(), faults.len()))?;
        let is_stranded = || !cluster.nodes().iter().any(|node| volume.reaches(node.labels()));
        let mismatch = faults.into_iter().next().or_else(|| is_stranded().then_some(Mismatch::Stranded))?;
        Some(Self { volume: volume.metadata.name.clone(), mismatch, taken: taken(cluster, claim, volume) })
    }

    fn headline(&self) -> Option<String> {
        self.mismatch.field().map(|_| format!("PV {} doesn't suit its PVC", self.volume))
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        let Self { volume, mismatch, taken } = self;
        let size = |quantity| words::quantity(&Resource::EphemeralStorage, quantity);
        let fault = match mismatch {
            Mismatch::Claimed { by, released: true } => {
                format!("is Released, and stays reserved for the deleted PVC {by} until its claimRef is removed")
            }
            Mismatch::Claimed { by, .. } => format!("belongs to PVC {by}"),
            Mismatch::Class(Some(class)) => format!("is of StorageClass {class}"),
            Mismatch::Class(None) => "has no StorageClass".to_owned(),
            Mismatch::TooSmall { has, wanted } => {
                format!("has {} where the PVC asks for {}", size(*has), size(*wanted))
            }
            Mismatch::Lacks(mode) => format!("doesn't offer {mode:?}"),
            Mismatch::Mode(mode) => format!("has volumeMode {mode:?}"),
            Mismatch::Labels => "doesn't match the PVC's selector".to_owned(),
            Mismatch::Stranded => "has a node affinity that matches no node".to_owned(),
        };
        let taken = taken.as_ref().map(|(other, claim)| {
            format!(" {other} would suit, but went to PVC {claim}, for which {volume} would have done.")
        });
        format!("The closest volume, {volume}, {fault}.{}", taken.unwrap_or_default())
    }
}

fn taken(cluster: &Cluster, claim: &Pvc, left: &PersistentVolume) -> Option<(Text, Key)> {
    let objects = cluster.objects();
    let suits =
        |volume: &PersistentVolume| mismatches(claim, volume).all(|fault| matches!(fault, Mismatch::Claimed { .. }));
    objects.pvs.iter().filter(|volume| suits(volume)).find_map(|volume| {
        let holder = objects.pvcs.get(&volume.spec.claim_ref.as_ref()?.key())?;
        mismatches(holder, left).next().is_none().then(|| (volume.metadata.name.clone(), holder.metadata.key()))
    })
}

fn mismatches(claim: &Pvc, volume: &PersistentVolume) -> impl Iterator<Item = Mismatch> {
    let wants = &claim.spec;
    let has = &volume.spec;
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
