//! A template that a StatefulSet or a DaemonSet has had. It is kept in the shape of a ReplicaSet.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::annotations::REVISION_ANNOTATION;
use super::api::group_of;
use super::meta::Meta;
use super::workload::{Workload, WorkloadSpec};

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ControllerRevision {
    metadata: Meta,
    revision: u64,
    /// Other controllers keep anything at all in here.
    data: Value,
}

impl From<ControllerRevision> for Workload {
    fn from(ControllerRevision { mut metadata, revision, data }: ControllerRevision) -> Self {
        let is_built_in = metadata.controller().is_some_and(|owner| group_of(&owner.api_version) == "apps");
        let template = data.pointer("/spec/template").filter(|_| is_built_in).cloned().map(|mut template| {
            // Go writes this as null in every template.
            template["metadata"].as_object_mut().map(|fields| fields.remove("creationTimestamp"));
            serde_json::from_value(template).unwrap_or_default()
        });
        metadata.annotations.set(REVISION_ANNOTATION, revision.to_string());
        let spec = WorkloadSpec { template: template.unwrap_or_default(), ..WorkloadSpec::default() };
        Self { metadata, spec, ..Self::default() }
    }
}

impl From<Workload> for ControllerRevision {
    fn from(workload: Workload) -> Self {
        let (revision, data) = (workload.revision(), json!({ "spec": { "template": workload.spec.template } }));
        Self { metadata: workload.metadata, revision, data }
    }
}
