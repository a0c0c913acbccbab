//! The pod templates in an object of a kind that isn't read.

use serde_json::{Value, json};

/// Each thing in it whose `spec` has containers, since each project keeps its templates in a place of its own.
pub fn all(object: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    for part in ["spec", "template"] {
        search(&object[part], &object["metadata"], &mut found);
    }
    found
}

fn search(value: &Value, metadata: &Value, found: &mut Vec<Value>) {
    let has_image = |container: &Value| container["image"].is_string();
    match value {
        _ if value["containers"].as_array().is_some_and(|all| all.iter().any(has_image)) => {
            found.push(json!({ "metadata": { "labels": metadata["labels"] }, "spec": value }));
        }
        Value::Object(fields) => fields.values().for_each(|field| search(field, &value["metadata"], found)),
        Value::Array(items) => items.iter().for_each(|item| search(item, &Value::Null, found)),
        _ => {}
    }
}

/// A pod for each template, which the object owns.
pub fn stand_ins(object: &Value) -> Vec<Value> {
    let metadata = &object["metadata"];
    let name = metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or("unnamed");
    let owner = json!({ "apiVersion": object["apiVersion"], "kind": object["kind"], "name": name, "controller": true });
    let pod = |(number, mut pod): (usize, Value)| {
        pod["metadata"]["name"] = format!("{name}-template-{number}").into();
        pod["metadata"]["namespace"] = metadata["namespace"].clone();
        pod["metadata"]["ownerReferences"] = json!([owner]);
        pod
    };
    (1..).zip(all(object)).map(pod).collect()
}
