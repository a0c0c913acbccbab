//! Edits as a strategic merge patch for a pod or a pod template.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::{Container, PodSpec, PodTemplate, ResourceList, Text};
use crate::simulation::{Edit, Relation};

/// The model spells out every unset field, and the API server wants them left out.
fn pruned(value: &impl Serialize) -> Value {
    fn prune(value: &mut Value, in_labels: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| prune(item, false)),
            // A label's value may be empty, and an empty selector is not the same as none.
            Value::Object(fields) if !in_labels => fields.retain(|name, field| {
                prune(field, name == "matchLabels");
                !(field.is_null()
                    || *field == ""
                    || *field == json!([])
                    || (name == "matchLabels" && *field == json!({})))
            }),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value).unwrap_or_default();
    prune(&mut value, false);
    value
}

fn list_or_null<T: Serialize>(items: &[T]) -> Value {
    if items.is_empty() { Value::Null } else { pruned(&items) }
}

/// `None` if an edit doesn't apply to the template.
pub fn of(edits: &[Edit], before: &PodTemplate) -> Option<Value> {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

    let mut after = before.clone();
    edits.iter().try_for_each(|edit| edit.apply(&mut after.metadata.labels, &mut after.spec)).ok()?;
    let mut patch = json!({});
    let spec = &after.spec;
    for edit in edits {
        match edit {
            Edit::Resources(_) | Edit::DropHostPort(_) => containers(&mut patch, &before.spec, spec),
            Edit::Tolerate(_) | Edit::Untolerate(_) => patch["spec"]["tolerations"] = list_or_null(&spec.tolerations),
            Edit::Select(changes) => {
                for change in changes {
                    patch["spec"]["nodeSelector"][change.key.as_str()] = json!(change.value);
                }
            }
            Edit::Label(change) => patch["metadata"]["labels"][change.key.as_str()] = json!(change.value),
            Edit::Affinity(_) => {
                patch["spec"]["affinity"]["nodeAffinity"][REQUIRED] = pruned(&spec.affinity.node.required);
            }
            Edit::Neighbours(relation, _) => {
                let (name, old, new) = match relation {
                    Relation::Affinity => {
                        ("podAffinity", &before.spec.affinity.pod_affinity, &spec.affinity.pod_affinity)
                    }
                    Relation::AntiAffinity => {
                        ("podAntiAffinity", &before.spec.affinity.pod_anti_affinity, &spec.affinity.pod_anti_affinity)
                    }
                };
                patch["spec"]["affinity"][name][REQUIRED] = list_or_null(&new.required);
                if old.preferred != new.preferred {
                    patch["spec"]["affinity"][name][PREFERRED] = list_or_null(&new.preferred);
                }
            }
            Edit::Spread(..) | Edit::Unspread(_) => {
                // The list is merged by topology key unless told otherwise, which would keep a renamed constraint.
                let rules = spec.topology_spread_constraints.iter().map(pruned);
                patch["spec"]["topologySpreadConstraints"] = rules.chain([json!({ "$patch": "replace" })]).collect();
            }
            Edit::Priority(class) => {
                patch["spec"]["priorityClassName"] = json!(class);
                if before.spec.priority.is_some() {
                    (patch["spec"]["priority"], patch["spec"]["preemptionPolicy"]) = (Value::Null, Value::Null);
                }
            }
            Edit::Scheduler(name) => patch["spec"]["schedulerName"] = json!(name),
            Edit::Pvc { .. } => {
                let changed = spec.volumes.iter().filter(|volume| !before.spec.volumes.contains(volume));
                patch["spec"]["volumes"] =
                    changed.map(|volume| json!({ "name": volume.name, "persistentVolumeClaim": volume.persistent_volume_claim })).collect();
            }
            Edit::Ungate => patch["spec"]["schedulingGates"] = Value::Null,
        }
    }
    Some(patch)
}

fn containers(patch: &mut Value, before: &PodSpec, after: &PodSpec) {
    let lists = [
        ("initContainers", &before.init_containers, &after.init_containers),
        ("containers", &before.containers, &after.containers),
    ];
    for (name, before, after) in lists.into_iter().filter(|(_, before, after)| before != after) {
        patch["spec"][name] = before
            .iter()
            .zip(after.iter())
            .filter(|(old, new)| old != new)
            .map(|(old, new)| container(old, new))
            .collect();
    }
}

fn container(before: &Container, after: &Container) -> Value {
    let changes = |old: &ResourceList, new: &ResourceList| -> Map<String, Value> {
        let changed = new.iter().filter(|(name, amount)| old.get(name) != Some(amount));
        changed.map(|(name, amount): (&Text, _)| (name.to_string(), json!(amount))).collect()
    };
    let mut patch = json!({ "name": after.name });
    let old = &before.resources;
    let new = &after.resources;
    for (name, changes) in
        [("requests", changes(&old.requests, &new.requests)), ("limits", changes(&old.limits, &new.limits))]
    {
        if !changes.is_empty() {
            patch["resources"][name] = changes.into();
        }
    }
    if before.ports != after.ports {
        let dropped = before.ports.iter().filter(|port| !after.ports.contains(port));
        patch["ports"] =
            dropped.map(|port| json!({ "containerPort": port.container_port, "hostPort": null })).collect();
    }
    patch
}
