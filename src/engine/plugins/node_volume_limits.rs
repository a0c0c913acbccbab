//! `NodeVolumeLimits`, and through 1.30 its in-tree siblings: how many volumes a node can attach.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::volumes::volume_filter;
use crate::cluster::NodeInfo;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, PreFilter};
use crate::engine::filter::{Prepared, Reject};
use crate::engine::reason::Reason;
use crate::engine::view::NodeView;
use crate::model::{CsiDriver, CsiNode, CsiSource, Disks, Feature, InTree, Key, Pod, Text, Volume};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(volume_filter(prepare, PreFilter::Optional, &["max volume count", "CSI driver"])),
    ..Descriptor::BLANK
};

pub const EBS_LIMITS: Descriptor = in_tree_limits(|context| prepare_in_tree(InTree::EBS.plugin, context));
pub const GCE_LIMITS: Descriptor = in_tree_limits(|context| prepare_in_tree(InTree::GCE.plugin, context));
pub const AZURE_LIMITS: Descriptor = in_tree_limits(|context| prepare_in_tree(InTree::AZURE.plugin, context));

const fn in_tree_limits(prepare: for<'a> fn(&Context<'a>) -> Prepared<'a>) -> Descriptor {
    Descriptor {
        is_available: |features| features.has(Feature::InTreeLimitPlugins),
        filter: Some(volume_filter(prepare, PreFilter::Required, &["max volume count"])),
        ..Descriptor::BLANK
    }
}

/// Something that takes one of a node's attachment slots.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Attachable<'a> {
    /// A CSI driver, or an in-tree plugin.
    provider: &'a str,
    identity: Identity<'a>,
    /// An in-tree volume's zone label, which may be part of its name under CSI.
    zones: Option<&'a Text>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Identity<'a> {
    Handle(Cow<'a, str>),
    /// A volume that is yet to be made.
    Pvc(Key),
}

fn of_disks<'a>(disks: &'a Disks, zones: Option<&'a Text>) -> Option<Attachable<'a>> {
    let (kind, disk) = InTree::of(disks)?;
    Some(Attachable { provider: kind.plugin, identity: Identity::Handle(disk.id().as_str().into()), zones })
}

fn attachable<'a>(context: &Context<'a>, pod: &'a Pod, volume: &'a Volume) -> Option<Attachable<'a>> {
    let objects = context.cluster.objects();
    let Some(key) = pod.claim_of(volume) else { return of_disks(&volume.disks, None) };
    let claim = objects.pvcs.get(&key)?;
    let Some(volume) = objects.pvs.named(&claim.spec.volume_name) else {
        let provider = &objects.storage_classes.named(claim.class()?)?.provisioner;
        return Some(Attachable { provider, identity: Identity::Pvc(key), zones: None });
    };
    volume.spec.csi.as_ref().map(of_csi).or_else(|| of_disks(&volume.spec.disks, volume.zone_label()))
}

fn of_csi(csi: &CsiSource) -> Attachable<'_> {
    Attachable { provider: &csi.driver, identity: Identity::Handle(csi.volume_handle.as_str().into()), zones: None }
}

fn attachables<'a>(context: &Context<'a>, pod: &'a Pod) -> impl Iterator<Item = Attachable<'a>> {
    pod.spec.volumes.iter().filter_map(move |volume| attachable(context, pod, volume))
}

/// Moves an in-tree volume under its CSI driver, or drops it where the node hasn't migrated.
fn under_csi<'a>(context: &Context<'_>, csi_node: Option<&CsiNode>, volume: Attachable<'a>) -> Option<Attachable<'a>> {
    let Some(kind) = InTree::named(volume.provider) else { return Some(volume) };
    let migrated = kind.is_migrated_on(csi_node?) && context.features.has(Feature::PortworxMigrates)
        || kind.plugin != InTree::PORTWORX.plugin
        || context.features.has(Feature::PortworxAlwaysMigrates);
    let identity = match volume.identity {
        Identity::Handle(Cow::Borrowed(id)) => Identity::Handle(kind.handle(id, volume.zones)),
        other => other,
    };
    migrated.then_some(Attachable { provider: kind.driver, identity, zones: None })
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let own = attachables(context, context.pod).sorted().dedup().collect_vec();
    if own.is_empty() {
        return Prepared::Skip;
    }
    let has_in_tree = own.iter().any(|volume| InTree::named(volume.provider).is_some());
    let context = context.clone();
    Prepared::check(move |node, reject| {
        let csi_node = node.info.csi.as_deref();
        let migrated;
        let own = if has_in_tree {
            migrated = own
                .iter()
                .filter_map(|volume| under_csi(&context, csi_node, volume.clone()))
                .sorted()
                .dedup()
                .collect_vec();
            &migrated
        } else {
            &own
        };
        for of_driver in own.chunk_by(|a, b| a.provider == b.provider) {
            check_driver(&context, node, csi_node, of_driver, reject);
        }
    })
}

fn check_driver(
    context: &Context<'_>,
    node: NodeView<'_>,
    csi_node: Option<&CsiNode>,
    own: &[Attachable<'_>],
    reject: Reject<'_>,
) {
    let Context { cluster, features, .. } = *context;
    let Some(driver) = own.first().map(|volume| volume.provider) else { return };
    let installed = csi_node.and_then(|csi_node| csi_node.driver(driver));
    if installed.is_none() && features.has(Feature::MissingCsiDriverRejects) {
        let insists = |known: &Arc<CsiDriver>| {
            known.spec.prevent_pod_scheduling_if_missing || !features.has(Feature::MissingCsiDriverIsOptIn)
        };
        if cluster.objects().csi_drivers.named(&driver.into()).is_some_and(insists) {
            return reject(Reason::DriverMissing(driver.into()));
        }
    }
    let advertised = || {
        features
            .has(Feature::CsiLimitsInAllocatable)
            .then(|| allocatable(node.info, &format!("attachable-volumes-csi-{driver}")))?
    };
    let Some(limit) = installed.and_then(|known| known.allocatable.count).or_else(advertised) else { return };

    let leftovers = if features.has(Feature::AttachmentsCount) { cluster.attachments_on(node.name()) } else { &[] };
    // Most nodes are far from their limit, which the cached bound shows without following any claim.
    if node.added.is_empty() && !exceeds(node.totals.volumes + leftovers.len() + own.len(), limit) {
        return;
    }
    let of_pods = node.occupants().flat_map(|other| attachables(context, &other.pod));
    let mut attached: BTreeSet<_> = of_pods
        .filter_map(|volume| under_csi(context, csi_node, volume))
        .filter(|volume| volume.provider == driver)
        .collect();
    let adding = own.iter().filter(|volume| !attached.contains(volume)).count();
    // Added only now: the scheduler counts the pod's own leftover attachment twice.
    for attachment in leftovers.iter().filter(|attachment| attachment.spec.attacher == driver) {
        let csi = cluster
            .objects()
            .pvs
            .named(&attachment.spec.source.persistent_volume_name)
            .and_then(|volume| volume.spec.csi.as_ref());
        attached.extend(csi.map(|csi| Attachable { provider: driver, ..of_csi(csi) }));
    }
    reject_over_limit(driver, attached.len(), adding, limit, reject);
}

fn exceeds(count: usize, limit: i64) -> bool {
    i64::try_from(count).map_or(true, |count| count > limit)
}

fn reject_over_limit(driver: &str, attached: usize, adding: usize, limit: i64, reject: Reject<'_>) {
    if adding > 0 && exceeds(attached + adding, limit) {
        reject(Reason::VolumeLimit { driver: driver.into(), attached, adding, limit });
    }
}

fn allocatable(node: &NodeInfo, resource: &str) -> Option<i64> {
    node.node.status.allocatable.get(resource).map(|amount| amount.units())
}

/// `EBSLimits`, `GCEPDLimits` and `AzureDiskLimits`, which only act on nodes without a `CSINode`.
fn prepare_in_tree<'a>(provider: &'static str, context: &Context<'a>) -> Prepared<'a> {
    let own: BTreeSet<_> = attachables(context, context.pod).filter(|volume| volume.provider == provider).collect();
    if own.is_empty() {
        return Prepared::Skip;
    }
    let resource = provider.replace("kubernetes.io/", "attachable-volumes-");
    let context = context.clone();
    Prepared::check(move |node, reject| {
        if context.cluster.objects().csi_nodes.named(node.name()).is_some() {
            return;
        }
        let of_pods = node.occupants().flat_map(|other| attachables(&context, &other.pod));
        let attached: BTreeSet<_> = of_pods.filter(|volume| volume.provider == provider).collect();
        let limit =
            allocatable(node.info, &resource).unwrap_or_else(|| default_limit(provider, node.node.instance_type()));
        let adding = own.iter().filter(|volume| !attached.contains(volume)).count();
        reject_over_limit(provider, attached.len(), adding, limit, reject);
    })
}

fn default_limit(provider: &str, instance_type: Option<&Text>) -> i64 {
    let is_nitro = |name: &Text| {
        ["c5", "m5", "r5"].iter().any(|family| name.starts_with(family)) || name.contains("t3") || name.contains("z1d")
    };
    match (provider == InTree::EBS.plugin, instance_type.is_some_and(is_nitro)) {
        (true, true) => 25,
        (true, false) => 39,
        (false, _) => 16,
    }
}
