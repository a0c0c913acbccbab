//! A custom resource of any kind that has no type of its own.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::node_pools::NodeClass;
use super::outline;
use super::roles::Role;
use crate::model::api::group_of;
use crate::model::custom_kinds::workloads::{CustomWorkload, OnChange};
use crate::model::labels::Labels;
use crate::model::meta::{Key, Meta, Reference, Time};
use crate::model::order::OrderedBy;
use crate::model::resources::ResourceList;
use crate::model::text::Text;
use crate::model::workload_id::WorkloadId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomObject {
    pub api_version: Text,
    pub kind: Text,
    pub metadata: Meta,
    /// Its [outline](super::outline), from `spec` down.
    pub body: Value,
    /// Empty for a kind that isn't in the table of custom workloads.
    pub roles: Vec<Role>,
    /// For the record of a tool that deploys: the latest few.
    pub releases: Vec<Release>,
    /// For a VerticalPodAutoscaler.
    pub recommendations: Vec<Recommendation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recommendation {
    pub container_name: Text,
    #[serde(alias = "target")]
    pub requests: ResourceList,
}

/// An entry of `status.history`, by the names that Argo CD and Flux give its fields.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Release {
    #[serde(alias = "deployedAt", alias = "lastDeployed", alias = "firstReconciled")]
    pub time: Time,
    #[serde(default, alias = "chartVersion")]
    pub revision: Text,
}

const MAX_RELEASES: usize = 5;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireObject {
    api_version: Text,
    kind: Text,
    metadata: Meta,
    spec: Value,
    status: Option<Status>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Status {
    /// Where kapp-controller names the label of all that an App has deployed.
    deploy: Value,
    /// These two are kept only for a node class.
    conditions: Value,
    subnets: Value,
    history: Value,
    recommendation: Value,
}

impl CustomObject {
    /// All kinds share one table, so the kind is part of the key.
    pub fn key_of(group: &str, kind: &str, key: &Key) -> Key {
        key.sibling(&format!("{kind}.{group}/{}", key.name).into())
    }

    pub fn key(&self) -> Key {
        Self::key_of(self.group(), &self.kind, &self.metadata.key())
    }

    pub fn id(&self) -> WorkloadId {
        self.reference().as_workload()
    }

    pub fn reference(&self) -> Reference {
        Reference { uid: self.metadata.uid, ..Reference::new(&self.api_version, &self.kind, &self.metadata.key()) }
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn is_a(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    pub fn spec(&self) -> &Value {
        &self.body["spec"]
    }

    /// Whether a controller has ever reported on it.
    pub fn has_status(&self) -> bool {
        self.body.get("status").is_some()
    }

    pub fn as_node_class(&self) -> NodeClass {
        read_node_class(&self.body)
    }

    pub fn workload_kind(&self) -> Option<&'static CustomWorkload> {
        CustomWorkload::find(self.group(), &self.kind)
    }

    pub fn on_change(&self) -> Option<OnChange> {
        self.workload_kind().map(|kind| kind.on_change_of(&self.body))
    }

    /// The role of a pod with these labels. Controllers write a role's name into its label in lower case.
    pub fn role_of(&self, labels: &Labels) -> Option<&Role> {
        let label = labels.get(self.workload_kind()?.role_label);
        let is_named = |role: &&Role| role.label.as_ref().zip(label).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        match &self.roles[..] {
            [only] => Some(only),
            roles => roles.iter().find(is_named).or_else(|| roles.iter().find(|role| role.label.is_none())),
        }
    }

    /// For an item of a list, which may leave its type to the list.
    pub fn with_type(self: Arc<Self>, api_version: &Text, kind: &Text) -> Arc<Self> {
        if !self.kind.is_empty() {
            return self;
        }
        let wire = WireObject::from(Arc::unwrap_or_clone(self));
        Arc::new(WireObject { api_version: api_version.clone(), kind: kind.clone(), ..wire }.into())
    }
}

/// Each half on its own, since a cloud may give a field of the spec another shape.
fn read_node_class(body: &Value) -> NodeClass {
    let status = body["status"].as_object().into_iter().flatten().filter(|(_, field)| !field.is_null());
    let status: Value = status.map(|(name, field)| (name, field.clone())).collect();
    NodeClass {
        spec: serde_json::from_value(body["spec"].clone()).unwrap_or_default(),
        status: serde_json::from_value(status).unwrap_or_default(),
    }
}

fn read_releases(history: &Value) -> Vec<Release> {
    let read = |entry: &Value| {
        let release = Release::deserialize(entry).ok()?;
        let nested = [&entry["metadata"]["revision"], &entry["revisions"][0]].into_iter().find_map(Value::as_str);
        Some(Release { revision: nested.map_or(release.revision, Text::new), ..release })
    };
    let all = history.as_array().into_iter().flatten().filter_map(read);
    all.ordered_by(|release| Reverse(release.time)).take(MAX_RELEASES).collect()
}

impl From<WireObject> for CustomObject {
    fn from(WireObject { api_version, kind, metadata, spec, status }: WireObject) -> Self {
        let releases = status.as_ref().map(|status| read_releases(&status.history)).unwrap_or_default();
        let recommended = status.as_ref().map(|status| &status.recommendation["containerRecommendations"]);
        let recommendations = recommended.and_then(|list| Deserialize::deserialize(list).ok()).unwrap_or_default();
        let mut body = json!({ "spec": spec, "status": status });
        if NodeClass::is_kind(&kind) {
            body = json!(read_node_class(&body));
        } else {
            if let Some(status) = body["status"].as_object_mut() {
                status.retain(|name, _| name == "deploy");
            }
            outline::reduce(&mut body);
        }
        let places = CustomWorkload::find(group_of(&api_version), &kind).map(|known| (known.roles)(&body));
        let roles = places.iter().flatten().filter_map(|place| Role::read(&metadata, &body, place)).collect();
        Self { api_version, kind, metadata, body, roles, releases, recommendations }
    }
}

impl From<CustomObject> for WireObject {
    fn from(CustomObject { api_version, kind, metadata, body, releases, recommendations, .. }: CustomObject) -> Self {
        let status = body.get("status").map(|status| Status::deserialize(status).unwrap_or_default());
        let recommendation =
            (!recommendations.is_empty()).then(|| json!({ "containerRecommendations": recommendations }));
        let status = status.map(|status| Status {
            history: json!(releases),
            recommendation: recommendation.unwrap_or_default(),
            ..status
        });
        Self { api_version, kind, metadata, spec: body["spec"].clone(), status }
    }
}
