//! The volumes and devices that pods take: making their claims, binding them, and giving them back.

use std::sync::Arc;

use itertools::Itertools;

use super::admission;
use super::decision::Note;
use super::refusal::Refusal;
use super::world::World;
use crate::cluster::Cluster;
use crate::engine::Placement;
use crate::model::{
    AllocatedDevices, Allocation, BIND_COMPLETED_ANNOTATION, BindingMode, ClaimStatus, Consumer, CsiSource, Key, Kind,
    Meta, NAME_FIELD, Node, NodeSelector, NodeTerm, Object, Owner, PersistentVolume, Pod, Pvc, PvcSpec, Reference,
    Requirement, ResourceClaim, StorageClass, Text, WorkloadId, ZONE_LABEL,
};

pub fn default_class(cluster: &Cluster) -> Option<&Arc<StorageClass>> {
    let classes = cluster.objects().storage_classes.iter().filter(|class| class.is_default());
    classes.max_by_key(|class| class.metadata.creation_timestamp)
}

fn meta(key: &Key, pod: Option<&Pod>) -> Meta {
    let owner = |pod: &Pod| Owner { uid: pod.uid, ..WorkloadId::pod(&pod.key).as_owner() };
    Meta {
        name: key.name.clone(),
        namespace: key.namespace.clone(),
        owner_references: pod.map(owner).into_iter().collect(),
        ..Meta::default()
    }
}

fn only(term: NodeTerm) -> NodeSelector {
    NodeSelector { terms: vec![term] }
}

/// A new volume is tied to its node by the same labels as others of its class, or failing that to the zone.
fn reach(cluster: &Cluster, class: &Text, node: &Node) -> Option<NodeSelector> {
    let keys = match cluster.objects().pvs.iter().find(|volume| volume.class() == Some(class)) {
        Some(sibling) => {
            let term = sibling.spec.node_affinity.required.as_ref()?.terms.first()?;
            term.match_expressions.iter().map(|rule| rule.key.clone()).collect()
        }
        None => vec![Text::constant(ZONE_LABEL)],
    };
    let rules = keys.iter().filter_map(|key| Some(Requirement::equals(key, node.labels().get(key)?))).collect_vec();
    (!rules.is_empty()).then(|| only(NodeTerm { match_expressions: rules, ..NodeTerm::default() }))
}

pub fn ensure(world: &mut World, key: &Key, spec: &PvcSpec, owner: Option<&Pod>) -> Result<(), Refusal> {
    if world.cluster().objects().pvcs.get(key).is_some() {
        return Ok(());
    }
    create(world, Pvc { metadata: meta(key, owner), spec: spec.clone(), ..Pvc::default() })
}

pub fn create(world: &mut World, mut claim: Pvc) -> Result<(), Refusal> {
    give_default_class(world.cluster(), &mut claim);
    admission::admit_claim(world, &claim)?;
    submit(world, claim);
    Ok(())
}

fn give_default_class(cluster: &Cluster, claim: &mut Pvc) {
    if claim.spec.storage_class_name.is_none() {
        claim.spec.storage_class_name = default_class(cluster).map(|class| class.metadata.name.clone());
    }
}

/// Stores an unbound claim, with the default class if it names none, and binds it unless it waits for a pod.
pub fn submit(world: &mut World, mut claim: Pvc) {
    give_default_class(world.cluster(), &mut claim);
    claim.status.phase = "Pending".into();
    world.put(Object::Pvc(Arc::new(claim.clone())));

    let objects = world.cluster().objects();
    let class = claim.class().and_then(|name| objects.storage_classes.named(name));
    let named = claim.spec.volume_name.non_empty();
    if named.is_none() && class.is_some_and(|class| class.volume_binding_mode == BindingMode::WaitForFirstConsumer) {
        return;
    }
    let suits = |volume: &&Arc<PersistentVolume>| {
        volume
            .spec
            .claim_ref
            .as_ref()
            .is_none_or(|holder| holder.key() == claim.metadata.key() && volume.status.phase != "Released")
            && named.is_none_or(|name| *name == volume.metadata.name)
            && volume.class() == claim.class()
            && Some(volume.size()) >= claim.size()
            && volume.spec.volume_mode == claim.spec.volume_mode
            && claim.spec.access_modes.iter().all(|mode| volume.spec.access_modes.contains(mode))
            && claim.spec.selector.as_ref().is_none_or(|selector| selector.matches(&volume.metadata.labels))
    };
    let existing = objects.pvs.iter().filter(suits).min_by_key(|volume| volume.size()).cloned();
    if existing.is_some() || (named.is_none() && class.is_some_and(|class| class.provisions())) {
        bind(world, &claim, existing.as_deref(), None);
    }
}

pub fn resubmit(world: &mut World, concerned: impl Fn(&Pvc) -> bool) {
    let claims = world.cluster().objects().pvcs.iter().filter(|claim| !claim.is_bound() && concerned(claim));
    for claim in claims.cloned().collect_vec() {
        submit(world, Pvc::clone(&claim));
    }
}

fn bind(world: &mut World, claim: &Pvc, existing: Option<&PersistentVolume>, node: Option<&Node>) {
    let mut volume = existing.cloned().unwrap_or_else(|| provision(world, claim, node));
    let Meta { name, namespace, uid, .. } = claim.metadata.clone();
    volume.spec.claim_ref = Some(Reference {
        api_version: Kind::Pvc.api().version().into(),
        kind: Kind::Pvc.api().kind.into(),
        namespace,
        name,
        uid,
    });
    volume.status.phase = "Bound".into();
    let mut claim = claim.clone();
    claim.spec.volume_name = volume.metadata.name.clone();
    claim.metadata.annotations.set(BIND_COMPLETED_ANNOTATION, "yes");
    claim.status.phase = "Bound".into();
    world.put(Object::Pv(Arc::new(volume)));
    world.put(Object::Pvc(Arc::new(claim)));
}

fn provision(world: &mut World, claim: &Pvc, node: Option<&Node>) -> PersistentVolume {
    let mut volume = PersistentVolume::default();
    volume.metadata.name = format!("{}-new{}", claim.metadata.name, world.next_serial()).into();
    let class = claim.class().cloned().unwrap_or_default();
    let driver = world.cluster().objects().storage_classes.named(&class).map(|class| class.provisioner.clone());
    let spec = &mut volume.spec;
    spec.csi = driver.map(|driver| CsiSource { driver, volume_handle: volume.metadata.name.clone() });
    spec.node_affinity.required = node.and_then(|node| reach(world.cluster(), &class, node));
    spec.capacity = claim.spec.resources.requests.clone();
    spec.access_modes.clone_from(&claim.spec.access_modes);
    spec.storage_class_name = class;
    spec.volume_mode = claim.spec.volume_mode;
    spec.persistent_volume_reclaim_policy = "Delete".into();
    volume
}

pub fn delete(world: &mut World, claim: &Pvc) {
    admission::refund_claim(world, claim);
    world.delete(Kind::Pvc, claim.metadata.key());
    let Some(volume) = world.cluster().objects().pvs.named(&claim.spec.volume_name) else { return };
    if volume.spec.persistent_volume_reclaim_policy == "Delete" {
        world.delete(Kind::Pv, volume.metadata.key());
    } else {
        let mut volume = PersistentVolume::clone(volume);
        volume.status.phase = "Released".into();
        world.put(Object::Pv(Arc::new(volume)));
    }
}

/// Ephemeral volumes and device claims from templates live and die with their pod.
pub fn make_own(world: &mut World, pod: &mut Pod) {
    let spec = pod.spec.clone();
    for volume in &spec.volumes {
        // The pod exists by now, so it waits for a claim that is refused.
        if let Some((source, key)) = volume.ephemeral.as_ref().zip(pod.claim_of(volume))
            && let Err(refusal) = ensure(world, &key, &source.volume_claim_template.spec, Some(pod))
        {
            world.note(Note::ObjectRefused(Kind::Pvc, key, refusal));
        }
    }
    for entry in &spec.resource_claims {
        let template = world
            .cluster()
            .objects()
            .resource_claim_templates
            .get(&pod.key.sibling(&entry.resource_claim_template_name));
        let Some(template) = template else { continue };
        let key = pod.key.sibling(&format!("{}-{}", pod.name(), entry.name).into());
        let claim = ResourceClaim {
            metadata: meta(&key, Some(pod)),
            spec: template.spec.spec.clone(),
            ..ResourceClaim::default()
        };
        world.put(Object::ResourceClaim(Arc::new(claim)));
        pod.status
            .get_or_insert_default()
            .claims
            .push(ClaimStatus { name: entry.name.clone(), resource_claim_name: key.name });
    }
}

pub fn release(world: &mut World, pod: &Pod) {
    for key in
        pod.spec.volumes.iter().filter(|volume| volume.ephemeral.is_some()).filter_map(|volume| pod.claim_of(volume))
    {
        if let Some(claim) = world.cluster().objects().pvcs.get(&key).cloned() {
            delete(world, &claim);
        }
    }
    for status in &pod.status().claims {
        world.delete(Kind::ResourceClaim, pod.key.sibling(&status.resource_claim_name));
    }
    for entry in &pod.spec.resource_claims {
        let Some(claim) = world.cluster().objects().resource_claims.get(&pod.key.sibling(&entry.resource_claim_name))
        else {
            continue;
        };
        let mut claim = ResourceClaim::clone(claim);
        let users = claim.status.reserved_for.len();
        claim.status.reserved_for.retain(|user| user.name != *pod.name());
        claim.status.allocation.take_if(|_| users > 0 && claim.status.reserved_for.is_empty());
        world.put(Object::ResourceClaim(Arc::new(claim)));
    }
}

pub fn reserve(world: &mut World, pod: &Pod, node: &Text, placement: Placement) {
    let Some(node) = world.cluster().node(node).map(|info| info.node.clone()) else { return };
    for (claim, existing) in placement.volumes {
        bind(world, &claim, existing.as_deref(), Some(&node));
    }
    for (claim, results) in placement.devices {
        let mut claim = ResourceClaim::clone(&claim);
        // A claim that stands in for an extended resource has no object yet.
        if claim.metadata.namespace.is_empty() {
            claim.metadata =
                meta(&pod.key.sibling(&format!("{}-new{}", pod.name(), world.next_serial()).into()), Some(pod));
        }
        let here = NodeTerm {
            match_fields: vec![Requirement::equals(&NAME_FIELD.into(), node.name())],
            ..NodeTerm::default()
        };
        claim.status.allocation =
            Some(Allocation { devices: AllocatedDevices { results }, node_selector: Some(only(here)) });
        claim.status.reserved_for.push(Consumer { name: pod.name().clone(), uid: pod.uid });
        world.put(Object::ResourceClaim(Arc::new(claim)));
    }
}
