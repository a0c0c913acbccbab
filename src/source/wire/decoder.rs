//! Decoding one object, whatever its format.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};

use super::interner::Interner;
use super::pod::WirePod;
use super::{json, lenient};
use crate::addons;
use crate::model::{Annotations, Condition, Kind, Node, Object, PodSpec, Text, Workload};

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

    /// `None` for an object that has no bearing on anything: a pod that ran to its end, or most events.
    pub fn decode<'de, D: Deserializer<'de>>(
        &mut self,
        kind: Kind,
        deserializer: D,
    ) -> Result<Option<Object>, D::Error> {
        let read_pod = |deserializer| {
            let mut pod = <WirePod as Deserialize>::deserialize(deserializer)?;
            pod.metadata.namespace = self.namespace(&pod.metadata.namespace);
            Ok(pod.into_model(&mut self.interner))
        };
        let object = Object::deserialize(kind, deserializer, read_pod)?;
        if object.key().name.is_empty() {
            return Err(serde::de::Error::missing_field("metadata.name"));
        }
        Ok(self.slim(object))
    }

    fn slim(&mut self, mut object: Object) -> Option<Object> {
        let kind = object.kind();
        if let Some(metadata) = object.metadata_mut() {
            metadata.annotations.take_if(|annotations| **annotations == Annotations::default());
            metadata.owner_references.retain(|owner| owner.controller);
            metadata.owner_references.shrink_to_fit();
            metadata.namespace =
                if kind.api().is_namespaced() { self.namespace(&metadata.namespace) } else { Text::default() };
        }
        match &mut object {
            Object::Pod(pod) if pod.is_finished() && !pod.was_refused() => return None,
            Object::Event(event) if !addons::is_useful(event) => return None,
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
        self.decode(kind, &mut serde_json::Deserializer::from_str(&text))
    }

    /// Forgives what people write. The error names the field at fault.
    pub fn decode_value(&mut self, kind: Kind, mut value: serde_json::Value) -> Result<Option<Object>, String> {
        json::drop_nulls(&mut value);
        lenient::read(value, |lenient| self.decode(kind, lenient))
    }

    fn slim_node(&mut self, node: &mut Node) {
        let status = &mut node.status;
        let is_news = |condition: &Arc<Condition>| condition.is_true() != (condition.kind == "Ready");
        status.conditions.retain(is_news);
        status.conditions.shrink_to_fit();
        for image in &mut status.images {
            self.interner.images.share(image);
        }
        status.images.shrink_to_fit();
        self.interner.amounts.share(status.allocatable.entries_mut());
        node.metadata.labels =
            node.metadata.labels.iter().map(|(key, value)| (self.interner.text(key), value.clone())).collect();
    }

    fn slim_workload(&mut self, workload: &mut Workload) {
        let template = &mut workload.spec.template;
        let mut spec: PodSpec = Arc::unwrap_or_clone(std::mem::take(&mut template.spec));
        spec.trim();
        template.spec = self.interner.spec(spec);
        self.interner.labels.share(template.metadata.labels.entries_mut());
        self.interner.labels.share(workload.metadata.labels.entries_mut());
        let is_read =
            |condition: &Condition| matches!(condition.kind.as_str(), "ReplicaFailure" | "Complete" | "Failed");
        workload.status.conditions.retain(is_read);
        workload.status.conditions.shrink_to_fit();
    }
}
