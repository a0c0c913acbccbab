//! `VolumeBinding`: whether each of the pod's claims has, or can get, a volume on the node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::scoring::{MAX_SCORE, percent};
use super::volumes::volume_filter;
use crate::cluster::{Cluster, FreeVolumes, NodeClass, NodeInfo};
use crate::engine::args::UtilizationShape;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, PreFilter, Scoring};
use crate::engine::filter::{Filter, Placement, Prepared, Reject, intersection};
use crate::engine::reason::{PvcFault, Reason, Unprovidable};
use crate::engine::view::NodeView;
use crate::model::{
    BindingMode, Feature, HOSTNAME_LABEL, InTree, LabelSelector, NodeTerm, Operator, PersistentVolume, Pvc, Quantity,
    StorageCapacity, StorageClass, Text, Volume,
};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(volume_filter(prepare, PreFilter::Required, &["volume", "Volume", "PVC", "pvc(s)", "free storage"])),
    score: Some(Scoring { score, title: "VOLUME" }),
    ..Descriptor::BLANK
};

/// A claim that gets its volume only once the pod has a node.
struct Delayed<'a> {
    cluster: &'a Cluster,
    claim: &'a Arc<Pvc>,
    class: &'a StorageClass,
    /// A volume that already names the claim. It is that one or none of the existing ones.
    promised: Option<&'a Arc<PersistentVolume>>,
    free: FreeVolumes<'a>,
    /// Whether a volume must be of the claim's attributes class.
    matches_attributes: bool,
    publishes_space: bool,
}

struct Claims<'a> {
    bound: Vec<(&'a Pvc, Option<&'a Arc<PersistentVolume>>)>,
    /// The bound in-tree volumes, as they read on a node that has migrated their type to CSI.
    migrated: Vec<(&'static InTree, Arc<PersistentVolume>)>,
    /// The smallest first, as the scheduler matches them.
    delayed: Vec<Delayed<'a>>,
}

/// Where a delayed claim's volume would come from.
enum Source<'a> {
    Existing(&'a Arc<PersistentVolume>),
    New(Option<&'a StorageCapacity>),
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    match Claims::of(context) {
        Err(reason) => Prepared::Reject(reason),
        Ok(claims) if claims.bound.is_empty() && claims.delayed.is_empty() => Prepared::Skip,
        Ok(claims) => {
            let names = claims.local_hosts().filter(|_| context.features.has(Feature::LocalVolumesNarrow));
            Prepared::narrowed(names, claims)
        }
    }
}

fn usable_claim<'a>(context: &Context<'a>, volume: &Volume) -> Option<Result<&'a Arc<Pvc>, Reason>> {
    let pod = context.pod;
    let key = pod.claim_of(volume)?;
    let ephemeral = volume.persistent_volume_claim.is_none();
    let fault = match context.cluster.objects().pvcs.get(&key) {
        None if ephemeral => PvcFault::EphemeralMissing,
        None => PvcFault::Missing,
        Some(claim) if claim.status.phase == "Lost" => PvcFault::Lost { volume: claim.spec.volume_name.clone() },
        Some(claim) if claim.metadata.is_terminating() => PvcFault::Terminating,
        Some(claim) if ephemeral && !claim.metadata.controller().is_some_and(|owner| owner.uid.may_be(pod.uid)) => {
            PvcFault::OwnedByAnother { pod: pod.name().clone(), namespace: pod.namespace().clone() }
        }
        Some(claim) => return Some(Ok(claim)),
    };
    Some(Err(Reason::Pvc { claim: key.name, fault }))
}

impl<'a> Claims<'a> {
    fn of(context: &Context<'a>) -> Result<Self, Reason> {
        let objects = context.cluster.objects();
        let all: Vec<_> = context
            .pod
            .spec
            .volumes
            .iter()
            .filter_map(|volume| usable_claim(context, volume))
            .collect::<Result<_, _>>()?;
        let mut claims = Self { bound: Vec::new(), migrated: Vec::new(), delayed: Vec::new() };
        for claim in all {
            let class = claim.class().and_then(|name| objects.storage_classes.named(name));
            let waits = |class: &&Arc<StorageClass>| class.volume_binding_mode == BindingMode::WaitForFirstConsumer;
            match class.filter(waits).filter(|_| claim.spec.volume_name.is_empty()) {
                _ if claim.is_bound() => claims.bound.push((claim, objects.pvs.named(&claim.spec.volume_name))),
                Some(class) => claims.delayed.push(Delayed::new(context, claim, class)),
                None => return Err(Reason::Pvc { claim: claim.metadata.name.clone(), fault: PvcFault::Unbound }),
            }
        }
        for volume in claims.bound.iter().filter_map(|(_, volume)| *volume) {
            if let Some((kind, selector)) = volume.migrated_affinity() {
                let mut rewritten = PersistentVolume::clone(volume);
                rewritten.spec.node_affinity.required = Some(selector);
                claims.migrated.push((kind, Arc::new(rewritten)));
            }
        }
        claims.delayed.sort_by_key(|delayed| (delayed.claim.selected_node().is_none(), delayed.claim.size()));
        Ok(claims)
    }

    /// The hostnames to which the bound volumes are tied, which old releases take for node names.
    fn local_hosts(&self) -> Option<BTreeSet<Text>> {
        let of_term = |term: &NodeTerm| {
            let naming = term
                .match_expressions
                .iter()
                .filter(|rule| rule.key == HOSTNAME_LABEL && rule.operator == Operator::In);
            intersection(naming.map(|rule| rule.values.iter().cloned().collect())).unwrap_or_default()
        };
        let of_volume = |volume: &Arc<PersistentVolume>| -> BTreeSet<Text> {
            volume.spec.node_affinity.required.iter().flat_map(|selector| &selector.terms).flat_map(of_term).collect()
        };
        let volumes: Vec<_> = self.bound.iter().map(|(_, volume)| *volume).collect::<Option<_>>()?;
        intersection(volumes.into_iter().map(of_volume).filter(|hosts| !hosts.is_empty()))
    }

    /// A source for each delayed claim, in their order.
    fn sources(&self, node: &NodeInfo) -> Result<Vec<Source<'a>>, Reason> {
        let mut taken: Vec<Option<&Arc<PersistentVolume>>> = Vec::new();
        for delayed in &self.delayed {
            taken.push(match delayed.claim.selected_node() {
                Some(selected) if selected != node.name() => {
                    return Err(delayed.no_volume(Unprovidable::BeingProvisionedOn(selected.clone())));
                }
                Some(_) => None,
                None => delayed.existing(node, &taken),
            });
        }
        let source = |(delayed, existing): (&Delayed<'a>, Option<&'a Arc<PersistentVolume>>)| match existing {
            Some(volume) => Ok(Source::Existing(volume)),
            None => delayed.provision(node).map(Source::New),
        };
        self.delayed.iter().zip(taken).map(source).collect()
    }
}

impl<'a> Delayed<'a> {
    fn new(context: &Context<'a>, claim: &'a Arc<Pvc>, class: &'a StorageClass) -> Self {
        let Context { cluster, features, .. } = *context;
        let driver = cluster.objects().csi_drivers.named(&class.provisioner);
        let mut delayed = Self {
            cluster,
            claim,
            class,
            matches_attributes: features.has(Feature::AttributesClassMustMatch),
            promised: None,
            free: cluster.free_volumes(claim.class()),
            publishes_space: driver.is_some_and(|driver| driver.spec.storage_capacity),
        };
        delayed.promised = cluster.volumes_naming(&claim.metadata.key()).find(|volume| {
            volume.class() == claim.class()
                && delayed.is_held_by(volume)
                && volume.spec.claim_ref.as_ref().is_some_and(|own| own.uid.may_be(claim.metadata.uid))
        });
        delayed
    }

    /// What counts even for a volume that names the claim.
    fn is_held_by(&self, volume: &PersistentVolume) -> bool {
        let spec = &self.claim.spec;
        volume.size() >= self.claim.size().unwrap_or_default()
            && volume.spec.volume_mode == spec.volume_mode
            && !volume.metadata.is_terminating()
            && (volume.spec.volume_attributes_class_name == spec.volume_attributes_class_name
                || !self.matches_attributes)
    }

    fn no_volume(&self, why: Unprovidable) -> Reason {
        Reason::NoVolume { claim: self.claim.metadata.name.clone(), why }
    }

    fn existing(&self, node: &NodeInfo, taken: &[Option<&Arc<PersistentVolume>>]) -> Option<&'a Arc<PersistentVolume>> {
        let is_left = |volume: &Arc<PersistentVolume>| !taken.iter().flatten().any(|other| Arc::ptr_eq(other, volume));
        if let Some(volume) = self.promised {
            return (volume.reaches(node.labels()) && is_left(volume)).then_some(volume);
        }
        let spec = &self.claim.spec;
        self.free.smallest(node.labels(), |volume| {
            self.is_held_by(volume)
                && spec.selector.as_ref().is_none_or(|selector| selector.matches(&volume.metadata.labels))
                && spec.access_modes.iter().all(|mode| volume.spec.access_modes.contains(mode))
                && is_left(volume)
        })
    }

    /// The published space that a new volume would come out of, if the driver publishes any.
    fn provision(&self, node: &NodeInfo) -> Result<Option<&'a StorageCapacity>, Reason> {
        let class = self.class.metadata.name.clone();
        if !self.class.provisions() {
            return Err(self.no_volume(Unprovidable::NoFreeVolume { class }));
        }
        if !self.class.allows(node.labels()) {
            return Err(self.no_volume(Unprovidable::OutsideTopology { class }));
        }
        let Some(size) = self.claim.size().filter(|_| self.publishes_space) else { return Ok(None) };
        let room = |space: &StorageCapacity| space.maximum_volume_size.or(space.capacity);
        match self.cluster.storage_space(&class, node.labels()).max_by_key(|space| room(space)) {
            Some(space) if room(space).map(Quantity::units) >= Some(size.units()) => Ok(Some(space)),
            best => Err(Reason::NoStorage {
                claim: self.claim.metadata.name.clone(),
                size,
                largest: best.and_then(|space| room(space)),
            }),
        }
    }
}

impl Filter for Claims<'_> {
    fn treats_alike(&self, node_class: &NodeClass) -> bool {
        let mut volumes = self.bound.iter().filter_map(|(_, volume)| *volume);
        self.delayed.is_empty()
            && self.migrated.is_empty()
            && volumes.all(|volume| node_class.agrees_on_terms(volume.spec.node_affinity.required.as_ref()))
    }

    fn demanded_labels(&self) -> Vec<LabelSelector> {
        let volumes = self.bound.iter().filter_map(|(_, volume)| *volume).filter(|_| self.migrated.is_empty());
        volumes.filter_map(|volume| volume.spec.node_affinity.required.as_ref()?.only_term()).collect()
    }

    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        for (claim, volume) in &self.bound {
            let name = || claim.metadata.name.clone();
            let is_migrated = |kind: &InTree| node.info.csi.as_ref().is_some_and(|csi| kind.is_migrated_on(csi));
            let migrated = self
                .migrated
                .iter()
                .find(|(kind, own)| own.metadata.name == claim.spec.volume_name && is_migrated(kind));
            match migrated.map(|(_, own)| own).or(*volume) {
                None => reject(Reason::VolumeGone { claim: name(), volume: claim.spec.volume_name.clone() }),
                Some(volume) if !volume.reaches(node.labels()) => {
                    reject(Reason::VolumeElsewhere { claim: name(), volume: Arc::clone(volume) });
                }
                Some(_) => {}
            }
        }
        if let Err(reason) = self.sources(node.info) {
            reject(reason);
        }
    }

    fn reserve(&self, node: &NodeInfo, placement: &mut Placement) {
        for (delayed, source) in self.delayed.iter().zip(self.sources(node).unwrap_or_default()) {
            let existing = if let Source::Existing(volume) = source { Some(volume.clone()) } else { None };
            placement.volumes.push((delayed.claim.clone(), existing));
        }
    }
}

fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let Context { features, args, .. } = *context;
    let claims = features
        .has(Feature::VolumeScoring)
        .then(|| Claims::of(context).ok())?
        .filter(|claims| !claims.delayed.is_empty())?;
    let spreads = features.has(Feature::VolumeScoringSpreads);
    let shape = args
        .volume_shape
        .clone()
        .unwrap_or_else(|| UtilizationShape(if spreads { vec![(0, 10), (100, 0)] } else { vec![(0, 0), (100, 10)] }));
    let score = |node: &&NodeInfo| {
        let sources = claims.sources(node).unwrap_or_default();
        let counts_new = spreads && !sources.iter().any(|source| matches!(source, Source::Existing(_)));
        let mut by_class = BTreeMap::<_, (Quantity, Quantity)>::new();
        for (delayed, source) in claims.delayed.iter().zip(sources) {
            let before = by_class.get(&delayed.class.metadata.name).copied().unwrap_or_default();
            let capacity = match source {
                Source::Existing(volume) => before.1.plus(volume.size()),
                Source::New(Some(space)) if counts_new => space.capacity.unwrap_or_default(),
                Source::New(_) => continue,
            };
            by_class.insert(
                &delayed.class.metadata.name,
                (before.0.plus(delayed.claim.size().unwrap_or_default()), capacity),
            );
        }
        let utilization = |(asked, capacity): &(Quantity, Quantity)| {
            if capacity.units() <= 0 || asked > capacity { MAX_SCORE } else { percent(asked.units(), capacity.units()) }
        };
        let sum: i64 = by_class.values().map(|class| shape.at(utilization(class))).sum();
        (sum as f64 / by_class.len().max(1) as f64).round() as i64
    };
    Some(nodes.iter().map(score).collect())
}
