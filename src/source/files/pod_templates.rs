//! The pod templates in an object of a kind that isn't read.

use serde_json::{Value, json};

pub struct Template<'a> {
    /// Of its pod spec, such as `spec.workers[0].template.spec`.
    pub path: String,
    pub spec: &'a Value,
    labels: &'a Value,
}

/// Each thing in it that has containers, since each project keeps its templates in a place of its own.
pub fn all(object: &Value) -> Vec<Template<'_>> {
    let mut found = Vec::new();
    for part in ["spec", "template"] {
        search(&object[part], part.to_owned(), &object["metadata"], &mut found);
    }
    found
}

fn search<'a>(value: &'a Value, path: String, metadata: &'a Value, found: &mut Vec<Template<'a>>) {
    let has_image = |container: &Value| container["image"].is_string();
    match value {
        _ if value["containers"].as_array().is_some_and(|all| all.iter().any(has_image)) => {
            found.push(Template { path, spec: value, labels: &metadata["labels"] });
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                search(field, format!("{path}.{name}"), &value["metadata"], found);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                search(item, format!("{path}[{index}]"), &Value::Null, found);
            }
        }
        _ => {}
    }
}

/// A pod for each template, which the object owns.
pub fn stand_ins(object: &Value) -> Vec<Value> {
    let metadata = &object["metadata"];
    let name = metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or("unnamed");
    let owner = json!({ "apiVersion": object["apiVersion"], "kind": object["kind"], "name": name, "controller": true });
    let pod = |(number, Template { spec, labels, .. })| {
        let (name, namespace) = (format!("{name}-template-{number}"), &metadata["namespace"]);
        let metadata = json!({ "name": name, "namespace": namespace, "labels": labels, "ownerReferences": [owner] });
        json!({ "metadata": metadata, "spec": spec })
    };
    (1..).zip(all(object)).map(pod).collect()
}
