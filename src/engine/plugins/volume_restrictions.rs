//! `VolumeRestrictions`: disks and claims that only one pod may use at a time.

use std::sync::Arc;

use itertools::Itertools;

use super::volumes::volume_filter;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, PreFilter};
use crate::engine::filter::Prepared;
use crate::engine::reason::{PvcFault, Reason};
use crate::model::{AccessMode, Disk, Disks, Pod, Text};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(volume_filter(prepare, PreFilter::Required, &["available disk", "ReadWriteOncePod"])),
    ..Descriptor::BLANK
};

/// The id of a disk that two inline volumes can't both have on one node.
fn contested<'d>(own: &'d Disks, other: &Disks) -> Option<&'d Text> {
    let shared = |pick: fn(&Disks) -> &Option<Box<Disk>>, clash: fn(&Disk, &Disk) -> bool| {
        let own = pick(own).as_deref()?;
        let other = pick(other).as_deref()?;
        (own.id() == other.id() && clash(own, other)).then(|| own.id())
    };
    let written = |a: &Disk, b: &Disk| !(a.read_only && b.read_only);
    let same_ceph = |a: &Disk, b: &Disk| {
        !(a.read_only && b.read_only)
            && a.pool == b.pool
            && a.monitors.iter().any(|monitor| b.monitors.contains(monitor))
    };
    shared(|disks| &disks.aws_elastic_block_store, |_, _| true)
        .or_else(|| shared(|disks| &disks.gce_persistent_disk, written))
        .or_else(|| shared(|disks| &disks.iscsi, written))
        .or_else(|| shared(|disks| &disks.rbd, same_ceph))
}

fn claim_names(pod: &Pod) -> impl Iterator<Item = &Text> {
    pod.spec.volumes.iter().filter_map(|volume| Some(&volume.persistent_volume_claim.as_ref()?.claim_name))
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let Context { cluster, pod, .. } = *context;
    let mut exclusive = Vec::new();
    for name in claim_names(pod).unique() {
        let key = pod.key.sibling(name);
        match cluster.objects().pvcs.get(&key) {
            None => return Prepared::Reject(Reason::Pvc { claim: name.clone(), fault: PvcFault::Missing }),
            Some(claim) if claim.spec.access_modes.contains(&AccessMode::ReadWriteOncePod) => {
                exclusive.push((name, cluster.users_of(&key).iter().find(|user| cluster.node_of(user).is_some())));
            }
            Some(_) => {}
        }
    }
    let held = exclusive.iter().filter_map(|(name, holder)| Some((*name, (*holder)?))).collect_vec();
    let inline = pod.spec.volumes.iter().map(|volume| &volume.disks);
    let inline = inline
        .filter(|disks| {
            [&disks.aws_elastic_block_store, &disks.gce_persistent_disk, &disks.iscsi, &disks.rbd]
                .iter()
                .any(|disk| disk.is_some())
        })
        .collect_vec();
    if held.is_empty() && inline.is_empty() {
        return Prepared::Skip;
    }

    Prepared::check(move |node, reject| {
        for own in &inline {
            let clash = |other: &Arc<Pod>| other.spec.volumes.iter().find_map(|volume| contested(own, &volume.disks));
            if let Some((disk, holder)) = node.occupants().find_map(|other| Some((clash(&other.pod)?, &other.pod))) {
                reject(Reason::DiskInUse { disk: disk.clone(), holder: holder.clone() });
            }
        }
        // A dry run compares claims by name alone, whatever their namespace.
        let changes = || {
            let uses = node
                .changes()
                .flat_map(|(other, sign)| claim_names(&other.pod).map(move |name| (name, &other.pod, sign)));
            uses.filter(|(name, ..)| exclusive.iter().any(|(own, _)| own == name))
        };
        let users = held.iter().map(|_| 1).chain(changes().map(|(_, _, sign)| sign)).sum::<i64>();
        let example = || held.first().copied().or_else(|| changes().next().map(|(name, holder, _)| (name, holder)));
        if let Some((claim, holder)) = example().filter(|_| users > 0) {
            reject(Reason::PvcInUse { claim: claim.clone(), holder: holder.clone() });
        }
    })
}
