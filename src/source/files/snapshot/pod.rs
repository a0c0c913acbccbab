//! A pod in the API's shape again: the least that decodes to the same model.

use serde_json::{Value, json};

use crate::model::custom_kinds::marks::{DO_NOT_DISRUPT, VPA_UPDATES};
use crate::model::{Held, LIMIT_RANGER_ANNOTATION, Meta, Pod, PodStatus, Text, Unfinished};

pub fn to_wire(pod: &Pod) -> Value {
    // Without `..`, so that a field added to the model can't be left out of snapshots unnoticed.
    let Pod { key, uid, labels, owner, spec, node, phase, ready, created, placed, started, deleted, status: _ } = pod;
    let PodStatus { scheduled, nominated_node, reason, message, preempted, unfinished, resize, claims, finalizers } =
        pod.status();
    let mut annotations = spec.marks.gang.clone();
    let limit_ranger = spec.marks.by_limit_range.then(Text::default);
    let pinned = spec.marks.is_pinned.then_some(Text::constant("true"));
    for (key, value) in [
        (LIMIT_RANGER_ANNOTATION, limit_ranger.as_ref()),
        (DO_NOT_DISRUPT, pinned.as_ref()),
        (VPA_UPDATES, spec.marks.vpa.non_empty()),
    ] {
        if let Some(value) = value {
            annotations.set(key, value.clone());
        }
    }
    let metadata = Meta {
        name: key.name.clone(),
        namespace: key.namespace.clone(),
        uid: *uid,
        labels: labels.clone(),
        annotations,
        owner_references: owner.as_deref().cloned().into_iter().collect(),
        creation_timestamp: *created,
        deletion_timestamp: *deleted,
        finalizers: finalizers.clone(),
        ..Meta::default()
    };
    let conditions = [
        Some(json!({"type": "Ready", "status": if *ready { "True" } else { "False" }})),
        scheduled.as_ref().map(|condition| json!(condition)).or_else(|| {
            placed.map(|time| json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": time}))
        }),
        preempted.then(|| json!({"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"})),
        resize.infeasible.then(|| json!({"type": "PodResizePending", "status": "True", "reason": "Infeasible"})),
    ];
    let statuses = |init: bool| -> Vec<Value> {
        let is_init = |held: &Held| spec.init_containers.iter().any(|container| container.name == held.name);
        let resized = resize.containers.iter().filter(|held| is_init(held) == init).map(held_status);
        unfinished.iter().filter(|container| container.init == init).map(waiting_status).chain(resized).collect()
    };
    let mut wire = json!({
        "metadata": metadata,
        "spec": spec,
        "status": {
            "phase": phase,
            "reason": reason.non_empty(),
            "message": message.non_empty(),
            "nominatedNodeName": nominated_node,
            "startTime": started,
            "conditions": conditions.into_iter().flatten().collect::<Vec<_>>(),
            "containerStatuses": statuses(false),
            "initContainerStatuses": statuses(true),
            "resourceClaimStatuses": claims,
            "resources": resize.pod.as_ref().map(|held| &held.actual),
            "allocatedResources": resize.pod.as_ref().map(|held| &held.allocated),
        },
    });
    wire["spec"]["nodeName"] = json!(node);
    wire
}

/// The model keeps only why a container isn't up, not which state it is in.
fn waiting_status(unfinished: &Unfinished) -> Value {
    let Unfinished { container, init: _, reason, message, restarts } = unfinished;
    json!({"name": container, "restartCount": restarts, "state": {"waiting": {"reason": reason, "message": message}}})
}

fn held_status(held: &Held) -> Value {
    json!({"name": held.name, "resources": held.actual, "allocatedResources": held.allocated})
}
