//! The volumes and devices that pods take: making their claims, binding them, and giving them back.

use std::sync::Arc;

use itertools::Itertools;

use super::driver::Simulation;
use crate::cluster::{Change, Cluster};
use crate::engine::Placement;
use crate::model::{
    AllocatedDevices, Allocation, BindingMode, ClaimStatus, Consumer, CsiSource, Key, Kind, Meta, NAME_FIELD, Node,
    NodeSelector, NodeTerm, Object, Owner, PersistentVolume, Pod, Pvc, PvcSpec, Reference, Requirement, ResourceClaim,
    StorageClass, Text, WorkloadId, ZONE_LABEL,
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

impl Simulation {
    pub(super) fn ensure_claim(&mut self, key: &Key, spec: &PvcSpec, owner: Option<&Pod>) {
        if self.cluster.objects().pvcs.get(key).is_none() {
            self.submit_claim(Pvc { metadata: meta(key, owner), spec: spec.clone(), ..Pvc::default() });
        }
    }

    /// Stores an unbound claim, with the default class if it names none, and binds it unless it waits for a pod.
    pub(super) fn submit_claim(&mut self, mut claim: Pvc) {
        if claim.spec.storage_class_name.is_none() {
            claim.spec.storage_class_name = default_class(&self.cluster).map(|class| class.metadata.name.clone());
        }
        claim.status.phase = "Pending".into();
        self.put(Object::Pvc(Arc::new(claim.clone())));
        self.queue.note_storage();

        let objects = self.cluster.objects();
        let class = claim.class().and_then(|name| objects.storage_classes.named(name));
        let named = claim.spec.volume_name.non_empty();
        if named.is_none() && class.is_some_and(|class| class.volume_binding_mode == BindingMode::WaitForFirstConsumer)
        {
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
            self.bind_claim(&claim, existing.as_deref(), None);
        }
    }

    fn bind_claim(&mut self, claim: &Pvc, existing: Option<&PersistentVolume>, node: Option<&Node>) {
        let mut volume = existing.cloned().unwrap_or_else(|| self.provision(claim, node));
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
        claim.metadata.annotations.get_or_insert_default().bind_completed = Some("yes".into());
        claim.status.phase = "Bound".into();
        self.put(Object::Pv(Arc::new(volume)));
        self.put(Object::Pvc(Arc::new(claim)));
    }

    fn provision(&mut self, claim: &Pvc, node: Option<&Node>) -> PersistentVolume {
        let mut volume = PersistentVolume::default();
        volume.metadata.name = format!("{}-new{}", claim.metadata.name, self.next_serial()).into();
        let class = claim.class().cloned().unwrap_or_default();
        let driver = self.cluster.objects().storage_classes.named(&class).map(|class| class.provisioner.clone());
        let spec = &mut volume.spec;
        spec.csi = driver.map(|driver| CsiSource { driver, volume_handle: volume.metadata.name.clone() });
        spec.node_affinity.required = node.and_then(|node| reach(&self.cluster, &class, node));
        (spec.capacity, spec.access_modes) = (claim.spec.resources.requests.clone(), claim.spec.access_modes.clone());
        (spec.storage_class_name, spec.volume_mode) = (class, claim.spec.volume_mode);
        spec.persistent_volume_reclaim_policy = "Delete".into();
        volume
    }

    pub(super) fn drop_claim(&mut self, claim: &Pvc) {
        self.change(Change::Delete(Kind::Pvc, claim.metadata.key()));
        let Some(volume) = self.cluster.objects().pvs.named(&claim.spec.volume_name) else { return };
        if volume.spec.persistent_volume_reclaim_policy == "Delete" {
            self.change(Change::Delete(Kind::Pv, volume.metadata.key()));
        } else {
            let mut volume = PersistentVolume::clone(volume);
            volume.status.phase = "Released".into();
            self.put(Object::Pv(Arc::new(volume)));
        }
    }

    /// Ephemeral volumes and device claims from templates live and die with their pod.
    pub(super) fn make_own_claims(&mut self, pod: &mut Pod) {
        let spec = pod.spec.clone();
        for volume in &spec.volumes {
            if let Some((source, key)) = volume.ephemeral.as_ref().zip(pod.claim_of(volume)) {
                self.ensure_claim(&key, &source.volume_claim_template.spec, Some(pod));
            }
        }
        for entry in &spec.resource_claims {
            let template = self
                .cluster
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
            self.put(Object::ResourceClaim(Arc::new(claim)));
            pod.status
                .get_or_insert_default()
                .claims
                .push(ClaimStatus { name: entry.name.clone(), resource_claim_name: key.name });
        }
    }

    pub(super) fn release_claims(&mut self, pod: &Pod) {
        for key in pod
            .spec
            .volumes
            .iter()
            .filter(|volume| volume.ephemeral.is_some())
            .filter_map(|volume| pod.claim_of(volume))
        {
            if let Some(claim) = self.cluster.objects().pvcs.get(&key).cloned() {
                self.drop_claim(&claim);
            }
        }
        for status in &pod.status().claims {
            self.change(Change::Delete(Kind::ResourceClaim, pod.key.sibling(&status.resource_claim_name)));
        }
        for entry in &pod.spec.resource_claims {
            let Some(claim) = self.cluster.objects().resource_claims.get(&pod.key.sibling(&entry.resource_claim_name))
            else {
                continue;
            };
            let mut claim = ResourceClaim::clone(claim);
            let users = claim.status.reserved_for.len();
            claim.status.reserved_for.retain(|user| user.name != *pod.name());
            claim.status.allocation.take_if(|_| users > 0 && claim.status.reserved_for.is_empty());
            self.put(Object::ResourceClaim(Arc::new(claim)));
        }
    }

    pub(super) fn reserve(&mut self, pod: &Pod, node: &Text, placement: Placement) {
        let Some(node) = self.cluster.node(node).map(|info| info.node.clone()) else { return };
        for (claim, existing) in placement.volumes {
            self.bind_claim(&claim, existing.as_deref(), Some(&node));
        }
        for (claim, results) in placement.devices {
            let mut claim = ResourceClaim::clone(&claim);
            // A claim that stands in for an extended resource has no object yet.
            if claim.metadata.namespace.is_empty() {
                claim.metadata =
                    meta(&pod.key.sibling(&format!("{}-new{}", pod.name(), self.next_serial()).into()), Some(pod));
            }
            let here = NodeTerm {
                match_fields: vec![Requirement::equals(&NAME_FIELD.into(), node.name())],
                ..NodeTerm::default()
            };
            claim.status.allocation =
                Some(Allocation { devices: AllocatedDevices { results }, node_selector: Some(only(here)) });
            claim.status.reserved_for.push(Consumer { name: pod.name().clone(), uid: pod.uid });
            self.put(Object::ResourceClaim(Arc::new(claim)));
        }
    }
}
