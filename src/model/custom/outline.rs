//! The outline of a custom resource: its shape, and of its values only those that bear on scheduling or ownership.
//!
//! The shape stays because a JSON patch has to know which parents exist, and at which index a list has its entries. The
//! other values go because a spec may hold passwords, and would bring them into a snapshot.

use serde_json::Value;

use crate::model::annotations::Annotations;
use crate::model::quantity::Quantity;
use crate::model::text::printable;

/// Kept with all that is in them.
const WHOLE: &str = "affinity automated controlledResources emptyDir ephemeral jqPathExpressions jsonPointers labels \
    limits maxAllowed minAllowed nodeAffinity nodeSelector overhead persistentVolumeClaim podAffinity podAntiAffinity \
    ports requests resourceClaims schedulingGates selector tolerations topologySpreadConstraints volumeClaimTemplates";

/// Kept where they hold one value.
const SINGLE: &str = "branch chart commit containerName controlledValues coreRequest count groupName hostNetwork image \
    instances kind label managementState maxReplicaCount maxSurge maxUnavailable minReplicaCount mode name namespace \
    numOfHosts numberOfInstances parallelism partition path paused podAntiAffinityType podManagementPolicy \
    priorityClassName replicaCount replicas repoURL restartPolicy runtimeClassName schedulerName semver size start \
    minAvailable queue strategy suspend tag targetRevision type updateMode url";

/// The API server takes these as flags and numbers, however YAML spells them.
const FLAGS: &str = "enabled hostNetwork paused prune selfHeal suspend";
const COUNTS: &str = "minAvailable numOfHosts parallelism replicas size";

fn is_among(name: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn is_kept_whole(name: &str) -> bool {
    is_among(name, WHOLE)
}

pub fn reduce(value: &mut Value) {
    reduce_within("", value);
}

fn reduce_within(parent: &str, value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| keeps(parent, name, field)),
        Value::Array(items) => items.iter_mut().for_each(|item| reduce_within(parent, item)),
        single => *single = Value::Null,
    }
}

fn keeps(parent: &str, name: &str, field: &mut Value) -> bool {
    respell(name, field);
    match field {
        _ if printable(name) != name => false,
        Value::Null => false,
        Value::Object(_) | Value::Array(_) if is_kept_whole(name) => {
            make_printable(field);
            true
        }
        // A container's environment is long, and no patch ever reaches into it.
        Value::Array(items) if name == "env" || !items.iter().all(Value::is_object) => false,
        Value::Object(_) | Value::Array(_) => {
            reduce_within(name, field);
            true
        }
        // Any address but a repository's may have a token in its path.
        _ if name == "url" && !matches!(parent, "spec" | "git") => false,
        Value::String(address) if matches!(name, "url" | "repoURL") => {
            *address = printable(&without_credentials(address)).into_owned();
            true
        }
        _ => {
            make_printable(field);
            is_among(name, SINGLE) || Annotations::kept(name).is_some()
        }
    }
}

fn respell(name: &str, field: &mut Value) {
    match field {
        Value::Object(flags) if name == "automated" => flags.iter_mut().for_each(|(name, flag)| respell(name, flag)),
        Value::String(word) if is_among(name, FLAGS) => match word.to_lowercase().as_str() {
            "true" | "yes" | "on" => *field = true.into(),
            "false" | "no" | "off" => *field = false.into(),
            _ => {}
        },
        Value::Number(_) if is_among(name, COUNTS) => {
            if let Some(count) = Quantity::of_json(field).filter(|count| count.is_whole()) {
                *field = count.units().into();
            }
        }
        _ => {}
    }
}

fn make_printable(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            make_printable(field);
            printable(name) == *name && !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::String(text) => *text = printable(text).into_owned(),
        _ => {}
    }
}

fn without_credentials(address: &str) -> String {
    let address = address.split('?').next().unwrap_or_default();
    match address.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or_default()),
        None => address.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_shape_and_what_pods_ask_for_stay_and_secrets_go() {
        let mut spec = json!({
            "password": "hunter2",
            "repoURL": "https://bot:hunter2@git.example.com/apps.git?token=hunter2",
            "args": ["--password=hunter2"],
            "hook": { "url": "https://chat.example.com/hunter2" },
            "sets": [
                { "config": { "key": "hunter2" } },
                { "name": "hot\u{1b}", "env": [{ "name": "A", "value": "hunter2" }], "resources": { "limits": { "cpu": 1 } } },
            ],
        });
        reduce(&mut spec);
        let sets = json!([{ "config": {} }, { "name": "hot\u{fffd}", "resources": { "limits": { "cpu": 1 } } }]);
        assert_eq!(spec, json!({ "repoURL": "https://git.example.com/apps.git", "hook": {}, "sets": sets }));
    }

    #[test]
    fn flags_and_counts_are_read_however_they_are_spelled() {
        let mut spec = json!({ "suspend": "FALSE", "automated": { "selfHeal": "True" }, "replicas": 2.0 });
        reduce(&mut spec);
        assert_eq!(spec, json!({ "suspend": false, "automated": { "selfHeal": true }, "replicas": 2 }));
    }
}
