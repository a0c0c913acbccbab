//! The sorts of pod that a custom workload makes, each from a template of its own.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::custom_kinds::workloads::RolePlace;
use crate::model::meta::Meta;
use crate::model::text::Text;
use crate::model::workload::{RollingUpdate, Strategy, Workload, WorkloadSpec};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Role {
    /// Empty where the kind has only one.
    pub name: Text,
    /// What its pods have under the kind's role label. `None` for the role of all pods that no other claims.
    pub label: Option<Text>,
    /// JSON pointers into the object.
    pub template_at: String,
    pub replicas_at: Option<String>,
    pub pods_per_replica: usize,
    /// The role as a workload of its own, whose replicas are pods.
    pub workload: Arc<Workload>,
}

impl Role {
    /// Where only its pods are in sight.
    pub fn known_by_label(label: Option<Text>) -> Self {
        Self { name: label.clone().unwrap_or_default(), label, pods_per_replica: 1, ..Self::default() }
    }

    /// `None` if there is no template to be read at that place.
    pub fn read(metadata: &Meta, object: &Value, place: &RolePlace<'_>) -> Option<Self> {
        let own = object.pointer(&place.base)?;
        let replicas = place.replicas.and_then(|pointer| own.pointer(pointer)?.as_u64()).unwrap_or(1);
        let mut spec = json!({ "template": own.pointer(place.template)? });
        for field in ["podManagementPolicy", "volumeClaimTemplates", "ordinals"] {
            if let Some(value) = own.get(field) {
                spec[field] = value.clone();
            }
        }
        // By way of text, since reading from a `Value` would have the whole model compiled once more.
        let mut spec: WorkloadSpec = serde_json::from_str(&spec.to_string()).ok()?;
        Arc::make_mut(&mut spec.template.spec).trim();
        spec.replicas = replicas.saturating_mul(place.pods_per_replica).try_into().ok();
        spec.strategy = strategy(&object["spec"]);
        Some(Self {
            name: place.name.into(),
            label: place.label.map(Text::new),
            template_at: format!("{}{}", place.base, place.template),
            replicas_at: place.replicas.map(|pointer| format!("{}{pointer}", place.base)),
            pods_per_replica: place.pods_per_replica.try_into().ok()?,
            workload: Arc::new(Workload { metadata: metadata.clone(), spec, ..Workload::default() }),
        })
    }
}

/// Each project keeps the bounds of a rollout in a place of its own.
fn strategy(spec: &Value) -> Strategy {
    const PLACES: [&str; 4] = [
        "/updateStrategy/rollingUpdate",
        "/updateStrategy",
        "/strategy/rollingParams",
        "/rolloutStrategy/rollingUpdateConfiguration",
    ];
    let text = |value: &Value| match value {
        Value::String(text) => Text::new(text),
        Value::Number(number) => number.to_string().into(),
        _ => Text::default(),
    };
    let bounds = PLACES.iter().find_map(|place| spec.pointer(place)).unwrap_or(&Value::Null);
    let rolling_update = RollingUpdate {
        max_surge: text(&bounds["maxSurge"]),
        max_unavailable: text(&bounds["maxUnavailable"]),
        partition: text(&bounds["partition"]).parse().unwrap_or(0),
    };
    let kind = text(&spec["updateStrategy"]["type"]);
    Strategy { kind: if kind == "OnDelete" { kind } else { Text::default() }, rolling_update }
}
