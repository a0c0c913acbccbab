//! A pod template as a document, before and after some edits.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::change::{Change, nested};
use super::operation::ByHand;
use crate::addons::{Injector, injector_of};
use crate::cluster::unmerge_label_keys;
use crate::model::{Container, Pod, PodSpec, PodTemplate, Reference};
use crate::simulation::{Amount, Edit};

pub struct Edited {
    before: Value,
    after: Value,
}

impl Edited {
    /// `pod` is one that was made from the template, and has the containers that are injected.
    pub fn new(template: &PodTemplate, pod: &Pod, edits: &[Edit]) -> Result<Self, ByHand> {
        let (mut own, mut admitted) = (template.clone(), PodTemplate::of(pod));
        for edit in edits.iter().flat_map(Edit::parts) {
            let injector = injector_behind(&edit, template, pod);
            let changed = if injector.is_some() { &mut admitted } else { &mut own };
            let is_applied = edit.apply(&mut changed.metadata.labels, &mut changed.spec).is_ok();
            if !is_applied {
                return Err(ByHand(
                    "what is to be changed is not in the template, so something else sets it".to_owned(),
                ));
            }
            if let Some(injector) = injector {
                annotate(&mut own, injector, &pod.spec, &admitted.spec);
            }
        }
        Ok(Self { before: document(template, &template.spec), after: document(&own, &template.spec) })
    }

    pub fn between(before: &PodTemplate, after: &PodTemplate) -> Self {
        Self { before: document(before, &before.spec), after: document(after, &before.spec) }
    }

    /// For an object that has the template at this path.
    pub fn change(&self, object: &Reference, path: &[&str]) -> Change {
        Change {
            object: object.clone(),
            before: nested(path, self.before.clone()),
            after: nested(path, self.after.clone()),
        }
    }
}

fn injector_behind(edit: &Edit, template: &PodTemplate, pod: &Pod) -> Option<&'static Injector> {
    let Edit::Resources(amounts) = edit else { return None };
    let [Amount { container: Some(name), .. }] = &amounts[..] else { return None };
    let is_injected = pod.owner.is_some() && template.spec.container(name).is_none();
    injector_of(name).filter(|injector| is_injected && injector.container == name.as_str())
}

fn annotate(template: &mut PodTemplate, injector: &Injector, before: &PodSpec, after: &PodSpec) {
    let places = [false, true].into_iter().cartesian_product(["cpu", "memory"]);
    for (key, (is_limit, resource)) in injector.amounts.into_iter().zip(places) {
        let amount = |spec: &PodSpec| {
            let lists = &spec.container(injector.container)?.resources;
            if is_limit { &lists.limits } else { &lists.requests }.get(resource).copied()
        };
        if let Some(new) = amount(after).filter(|new| injector.sets_all_at_once || Some(*new) != amount(before)) {
            template.metadata.annotations.set(key, new.to_string());
        }
    }
}

/// Many dumps lack the controller, so one of its pods may have to stand in, without what every pod is given.
pub fn stand_in(pod: &Pod) -> PodTemplate {
    const DEFAULT_SECONDS: i64 = 300;

    let mut template = PodTemplate::of(pod);
    let spec = Arc::make_mut(&mut template.spec);
    unmerge_label_keys(spec);
    let own = spec
        .tolerations
        .iter()
        .filter(|own| !(own.key.starts_with("node.kubernetes.io/") && own.seconds == Some(DEFAULT_SECONDS)));
    spec.tolerations = own.cloned().collect();
    // A gateway's one container has a sidecar's name.
    let has_app = spec.containers.iter().any(|container| injector_of(&container.name).is_none());
    for list in [&mut spec.containers, &mut spec.init_containers].into_iter().filter(|_| has_app) {
        *list = list.iter().filter(|container| injector_of(&container.name).is_none()).cloned().collect();
    }
    template
}

/// The fields that an edit can change. `original` has the ports that an edit may have dropped.
fn document(template: &PodTemplate, original: &PodSpec) -> Value {
    let spec = &template.spec;
    let containers = |list: &[Container]| list.iter().map(|own| container(own, original)).collect_vec();
    let volumes = spec
        .volumes
        .iter()
        .map(|volume| json!({ "name": volume.name, "persistentVolumeClaim": volume.persistent_volume_claim }));
    let mut document = json!({
        "metadata": template.metadata,
        "spec": {
            "affinity": spec.affinity,
            "containers": containers(&spec.containers),
            "initContainers": containers(&spec.init_containers),
            "nodeSelector": spec.node_selector,
            "priorityClassName": spec.priority_class_name,
            "schedulerName": spec.scheduler_name,
            "schedulingGates": spec.scheduling_gates,
            "tolerations": spec.tolerations,
            "topologySpreadConstraints": spec.topology_spread_constraints,
            "volumes": volumes.collect_vec(),
        },
    });
    prune(&mut document);
    document
}

fn container(own: &Container, original: &PodSpec) -> Value {
    let mut ports = Vec::new();
    for (kept_before, port) in original.container(&own.name).iter().flat_map(|old| &old.ports).enumerate() {
        // Those that the model drops still take up an index.
        let dropped = port.dropped_before.and_then(|count| u16::try_from(count).ok()).map_or(0, usize::from);
        ports.resize(kept_before + dropped, json!({}));
        let host_port = own.ports.contains(port).then_some(port.host_port);
        ports.push(json!({ "containerPort": port.container_port, "hostPort": host_port }));
    }
    let resources = json!({ "requests": own.resources.requests, "limits": own.resources.limits });
    json!({ "name": own.name, "resources": resources, "ports": ports })
}

/// The model spells out every unset field, and the API server wants them left out.
fn prune(value: &mut Value) {
    /// Their values may be empty.
    const LABELS: [&str; 4] = ["annotations", "labels", "matchLabels", "nodeSelector"];
    /// An empty selector is not the same as none, and the others may hold more than the model has.
    const KEPT_EMPTY: [&str; 5] = ["annotations", "labelSelector", "metadata", "namespaceSelector", "resources"];

    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => fields.retain(|name, field| {
            if !LABELS.contains(&name.as_str()) {
                prune(field);
            }
            let is_empty_object = *field == json!({}) && !KEPT_EMPTY.contains(&name.as_str());
            !(field.is_null() || *field == "" || *field == json!([]) || is_empty_object)
        }),
        _ => {}
    }
}
