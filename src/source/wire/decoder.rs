//! Decoding one object, whatever its format.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};

use super::interner::Interner;
use super::pod::WirePod;
use super::{json, lenient};
use crate::addons;
use crate::cluster::POLICY_KINDS;
use crate::model::custom::cluster_queues::FINISHED;
use crate::model::custom::pod_groups::GroupPhase;
use crate::model::custom::settings::{Invocation, has_settings};
use crate::model::{
    Condition, JOB_ENDINGS, Kind, Meta, Node, Object, PDB_SYNC_FAILED, PodSpec, PodTemplate, REPLICA_SET_REFUSED, Text,
    Workload, group_of, is_built_in_group,
};

/// Decodes objects, sharing what they have in common with those that it decoded before.
#[derive(Default)]
pub struct Decoder {
    interner: Interner,
    /// For objects that name none, as a manifest may leave that to kubectl.
    namespace: Option<Text>,
}

impl Decoder {
    pub fn in_namespace(namespace: Option<&Text>) -> Self {
        Self { interner: Interner::default(), namespace: namespace.cloned() }
    }

    /// The namespace of an object that states this one.
    pub fn namespace(&self, stated: &Text) -> Text {
        stated.non_empty().or(self.namespace.as_ref()).cloned().unwrap_or(Text::constant("default"))
    }

    /// `None` for an object that has no bearing on anything: a pod or a job that ran to its end, or most events. `again` reads
    /// the same object once more, for flags and variables, which are too many to look at in every pod.
    pub fn decode<'de, D: Deserializer<'de>>(
        &mut self,
        kind: Kind,
        deserializer: D,
        again: &dyn Fn() -> Option<Invocation>,
    ) -> Result<Option<Object>, D::Error> {
        let read_pod = |deserializer| {
            let mut pod = <WirePod as Deserialize>::deserialize(deserializer)?;
            pod.metadata.namespace = self.namespace(&pod.metadata.namespace);
            Ok(pod.into_model(&mut self.interner))
        };
        let mut object = Object::deserialize(kind, deserializer, read_pod)?;
        if object.metadata().map_or_else(|| object.key().name.is_empty(), |metadata| metadata.name.is_empty()) {
            return Err(serde::de::Error::missing_field("metadata.name"));
        }
        if let Object::Deployment(deployment) = &mut object
            && has_settings(deployment)
        {
            Arc::make_mut(deployment).settings.extend(again().unwrap_or_default().settings());
        }
        Ok(self.slim(object))
    }

    fn slim(&mut self, mut object: Object) -> Option<Object> {
        let kind = object.kind();
        let is_workload = object.as_workload().is_some();
        let is_namespaced = match &object {
            // Of other kinds nothing says whether they have a namespace.
            Object::Custom(custom) => custom.workload_kind().is_some() || !custom.metadata.namespace.is_empty(),
            _ => kind.api().is_namespaced(),
        };
        if let Some(metadata) = object.metadata_mut() {
            metadata.namespace = if is_namespaced { self.namespace(&metadata.namespace) } else { Text::default() };
            slim_metadata(metadata, kind, is_workload);
        }
        match &mut object {
            Object::Pod(pod) if pod.is_finished() && !pod.was_refused() => return None,
            Object::Event(event) if !addons::is_useful(event) => return None,
            Object::AutoscalerStatus(status) if status.report.is_none() => return None,
            Object::QueueConfig(config) if config.settings.is_none() => return None,
            Object::QueuedWorkload(workload) if workload.is(FINISHED) => return None,
            Object::PodGroup(group) if group.status.phase == GroupPhase::Completed => return None,
            Object::QueuedWorkload(workload) => {
                let workload = Arc::make_mut(workload);
                workload.trim();
                workload.spec.pod_sets.iter_mut().for_each(|pod_set| self.slim_template(&mut pod_set.template));
            }
            Object::ControllerRevision(revision) if !revision.has_template() => return None,
            Object::ControllerRevision(revision) => self.slim_workload(Arc::make_mut(revision)),
            Object::NodeClaim(claim) => {
                let status = &mut Arc::make_mut(claim).status;
                status.conditions.retain(|condition| addons::CLAIM_STAGES.contains(&condition.kind.as_str()));
                self.interner.amounts.share(status.capacity.entries_mut());
                self.interner.amounts.share(status.allocatable.entries_mut());
            }
            Object::Pdb(budget) => {
                Arc::make_mut(budget).status.conditions.retain(|condition| condition.reason == PDB_SYNC_FAILED);
            }
            Object::MutatingWebhooks(own) | Object::ValidatingWebhooks(own) => Arc::make_mut(own).trim(),
            Object::Node(node) => self.slim_node(Arc::make_mut(node)),
            object => object.workload_mut().into_iter().for_each(|workload| self.slim_workload(workload)),
        }
        Some(object)
    }

    /// Decodes one object's JSON. People write `null` for a field that they leave out, which takes a slower second try.
    pub fn decode_json(&mut self, kind: Kind, bytes: &[u8]) -> Result<Option<Object>, String> {
        self.decode_exact_json(kind, bytes)
            .or_else(|_| self.decode_value(kind, serde_json::from_slice(bytes).map_err(|error| error.to_string())?))
    }

    /// Decodes one object's JSON as an API server writes it.
    pub fn decode_exact_json(&mut self, kind: Kind, bytes: &[u8]) -> serde_json::Result<Option<Object>> {
        // Checking all of the UTF-8 at once is quicker than string by string. A bad byte may be in an unread field.
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        self.decode(kind, &mut serde_json::Deserializer::from_str(&text), &|| serde_json::from_str(&text).ok())
    }

    /// Forgives what people write. The error names the field at fault.
    pub fn decode_value(&mut self, kind: Kind, mut value: serde_json::Value) -> Result<Option<Object>, String> {
        json::drop_nulls(&mut value);
        let copy = (kind == Kind::Deployment).then(|| value.clone());
        lenient::read(value, |lenient| self.decode(kind, lenient, &|| serde_json::from_value(copy.clone()?).ok()))
    }

    fn slim_node(&mut self, node: &mut Node) {
        // Their writes are upkeep, and no one's decision.
        let managers = &mut node.metadata.managed_fields;
        managers.retain(|entry| !["kubelet", "kube-controller-manager"].contains(&entry.manager.as_str()));
        managers.shrink_to_fit();
        let status = &mut node.status;
        if status.allocatable.is_empty() {
            status.allocatable = status.capacity.clone();
        }
        let is_news = |condition: &Arc<Condition>| condition.is_true() != (condition.kind == "Ready");
        status.conditions.retain(is_news);
        status.conditions.shrink_to_fit();
        for image in &mut status.images {
            self.interner.images.share(image);
        }
        status.images.shrink_to_fit();
        self.interner.amounts.share(status.allocatable.entries_mut());
        self.interner.amounts.share(status.capacity.entries_mut());
        node.metadata.labels =
            node.metadata.labels.iter().map(|(key, value)| (self.interner.text(key), value.clone())).collect();
    }

    fn slim_template(&mut self, template: &mut PodTemplate) {
        let mut spec: PodSpec = Arc::unwrap_or_clone(std::mem::take(&mut template.spec));
        spec.trim();
        template.spec = self.interner.spec(spec);
        self.interner.labels.share(template.metadata.labels.entries_mut());
    }

    fn slim_workload(&mut self, workload: &mut Workload) {
        self.slim_template(&mut workload.spec.template);
        self.interner.labels.share(workload.metadata.labels.entries_mut());
        let is_read = |condition: &Condition| {
            condition.kind == "ReplicaFailure"
                || condition.reason == REPLICA_SET_REFUSED
                || JOB_ENDINGS.contains(&condition.kind.as_str())
        };
        workload.status.conditions.retain(is_read);
        workload.status.conditions.shrink_to_fit();
    }
}

fn slim_metadata(metadata: &mut Meta, kind: Kind, is_workload: bool) {
    // One that is no controller counts only if it is an operator's resource.
    let owner = metadata.owner().filter(|owner| owner.controller || !is_built_in_group(group_of(&owner.api_version)));
    metadata.owner_references = owner.cloned().into_iter().collect();
    let is_edited_by_hand = (is_workload && !matches!(kind, Kind::ReplicaSet | Kind::Job))
        || matches!(kind, Kind::Node | Kind::Custom)
        || POLICY_KINDS.contains(&kind);
    let created = metadata.creation_timestamp;
    metadata.managed_fields.retain_mut(|entry| {
        let tells_of_an_edit = entry.trim(created, kind == Kind::Node) && is_edited_by_hand;
        tells_of_an_edit || (is_workload && addons::owners::is_telling_manager(&entry.manager))
    });
    metadata.managed_fields.shrink_to_fit();
    metadata.finalizers = Vec::new();
    if !is_workload {
        metadata.generation = 0;
    }
}
