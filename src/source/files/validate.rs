//! The slips in a manifest that the API server refuses, and that would otherwise pass as a pod that asks for nothing.

use serde::Deserialize;
use serde_json::{Value, json};

use super::pod_templates::{self, Template};
use crate::model::{Kind, LabelSelector, Labels};
use crate::source::wire::Decoder;

/// The fields of a pod's spec that bear on where it runs.
const POD_FIELDS: [&str; 9] = [
    "affinity",
    "containers",
    "initContainers",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "tolerations",
    "topologySpreadConstraints",
];
const RESOURCE_FIELDS: [&str; 3] = ["requests", "limits", "claims"];
const AFFINITY_FIELDS: [&str; 3] = ["nodeAffinity", "podAffinity", "podAntiAffinity"];

/// The error starts with the path of the field at fault.
pub fn validate(kind: Kind, object: &Value) -> Result<(), String> {
    let workload = match kind {
        Kind::Pod => return pod_spec(&object["spec"], "spec"),
        Kind::CronJob => "spec.jobTemplate.spec",
        Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet | Kind::Job => "spec",
        _ => return custom(object),
    };
    let spec = workload.split('.').fold(object, |inner, name| &inner[name]);
    let template = &spec["template"];
    fields(spec, workload, &["replicas", "template", "selector", "parallelism"], &POD_FIELDS)?;
    fields(template, &format!("{workload}.template"), &["spec", "metadata"], &POD_FIELDS)?;
    pod_spec(&template["spec"], &format!("{workload}.template.spec"))?;
    if let Some(name) =
        ["replicas", "parallelism"].into_iter().find(|name| spec[name].as_i64().is_some_and(|count| count < 0))
    {
        return Err(format!("{workload}.{name}: must not be negative"));
    }
    let labels = Labels::deserialize(&template["metadata"]["labels"]).unwrap_or_default();
    match LabelSelector::deserialize(&spec["selector"]) {
        _ if matches!(kind, Kind::Job | Kind::CronJob) => Ok(()),
        _ if spec["selector"].is_null() => Err("spec.selector: is missing".to_owned()),
        Ok(selector) if !selector.matches(&labels) => {
            Err(format!("spec.selector: the template's labels don't match {selector}"))
        }
        _ => Ok(()),
    }
}

/// A custom resource is read leniently, which would leave a faulty template out.
fn custom(object: &Value) -> Result<(), String> {
    // Containers anywhere else are in a shape of the project's own.
    let is_pod_spec = |own: &&Template<'_>| own.path.rsplit_once('.').is_some_and(|(_, field)| field == "spec");
    let replicas = &object["spec"]["replicas"];
    for Template { path, spec, .. } in pod_templates::all(object).iter().filter(is_pod_spec) {
        if !(replicas.is_null() || replicas.is_u64()) {
            return Err("spec.replicas: must be a whole number".to_owned());
        }
        pod_spec(spec, path)?;
        let pod = json!({ "metadata": { "name": "any" }, "spec": spec });
        Decoder::in_namespace(None).decode_value(Kind::Pod, pod).map_err(|cause| cause.replacen("spec", path, 1))?;
    }
    Ok(())
}

fn pod_spec(spec: &Value, path: &str) -> Result<(), String> {
    fields(spec, path, &POD_FIELDS, &[&AFFINITY_FIELDS[..], &["requests", "limits", "replicas"]].concat())?;
    fields(&spec["affinity"], &format!("{path}.affinity"), &AFFINITY_FIELDS, &POD_FIELDS)?;
    if spec["containers"].as_array().map_or(spec["containers"].is_null(), Vec::is_empty) {
        return Err(format!("{path}.containers: is missing or empty"));
    }
    for list in ["containers", "initContainers"] {
        for (index, container) in spec[list].as_array().into_iter().flatten().enumerate() {
            let path = format!("{path}.{list}[{index}]");
            fields(container, &path, &["resources"], &[&POD_FIELDS[..], &RESOURCE_FIELDS].concat())?;
            fields(&container["resources"], &format!("{path}.resources"), &RESOURCE_FIELDS, &["cpu", "memory"])?;
        }
    }
    Ok(())
}

/// Newer servers have more fields, so only a near miss of one that is `read`, or one that belongs `elsewhere`, is wrong.
fn fields(object: &Value, path: &str, read: &[&str], elsewhere: &[&str]) -> Result<(), String> {
    const MAX_SLIPS: usize = 2;

    for name in object.as_object().into_iter().flat_map(|all| all.keys()).filter(|name| !read.contains(&name.as_str()))
    {
        if elsewhere.contains(&name.as_str()) {
            return Err(format!("{path}.{name}: belongs at another level, so check its indentation"));
        }
        let is_near = |known: &&&str| {
            known.len().abs_diff(name.len()) <= MAX_SLIPS && strsim::osa_distance(known, name) <= MAX_SLIPS
        };
        if let Some(meant) = read.iter().find(is_near) {
            return Err(format!("{path}.{name}: there is no such field, but there is {meant}"));
        }
    }
    Ok(())
}
