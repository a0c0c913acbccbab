//! Operations in JSON, for programs that carry a fix out by themselves.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::fixes::operations::{Awaited, Deletion, Operation, Patch};
use crate::model::{Key, Kind, Reference, Text};
use crate::report::json::ObjectJson;

pub fn json(operation: &Operation) -> Vec<Value> {
    let node = |name: &Text| Kind::Node.reference(&Key::global(name));
    let one = match operation {
        Operation::Change(change) => patching("patch", &Patch::of(change), json!({})),
        Operation::OneWay(patch) | Operation::Steer(patch) => {
            patching("patch", patch, json!({ "fieldManager": patch.field_manager }))
        }
        Operation::RollBack { change, revisions: [_, to] } => {
            entry("rollback", &change.object, json!({ "revision": to }))
        }
        Operation::Recreate(own) => {
            patching("recreate", &Patch::of(&own.change), json!({ "cleanup": own.cleanup, "cascade": own.cascade }))
        }
        Operation::Restore(own) => entry("restore", &own.change.object, json!({})),
        Operation::Copy { patch, .. } => patching("copy", patch, json!({})),
        Operation::Create { object, body } => entry("create", object, json!({ "body": body })),
        Operation::Discard(object) | Operation::Delete(object) => entry("delete", object, json!({})),
        Operation::DeletePods(pods, deletion) => {
            let details =
                json!({ "force": *deletion == Deletion::Forced, "ifUnplaced": *deletion == Deletion::IfUnplaced });
            return pods.iter().map(|pod| entry("delete", &Kind::Pod.reference(pod), details.clone())).collect();
        }
        Operation::DeleteJobs(jobs) => {
            return jobs.iter().map(|job| entry("delete", &Kind::Job.reference(job), json!({}))).collect();
        }
        Operation::Relocate(own) => {
            let cordon = |verb| own.cordons.then(|| entry(verb, &node(&own.node), json!({})));
            let evictions = own.evictions.iter().map(|own| entry("evict", &Kind::Pod.reference(&own.pod), json!({})));
            return cordon("cordon").into_iter().chain(evictions).chain(cordon("uncordon")).collect();
        }
        Operation::Scale(object, replicas) => entry("scale", object, json!({ "replicas": replicas })),
        Operation::Await(object, Awaited::Generation(number)) => {
            entry("wait", object, json!({ "observedGeneration": number }))
        }
        Operation::Await(object, Awaited::ReadyReplicas(number)) => {
            entry("wait", object, json!({ "readyReplicas": number }))
        }
        Operation::Cordon { nodes, cordoned } => {
            return nodes
                .iter()
                .map(|name| entry(if *cordoned { "cordon" } else { "uncordon" }, &node(name), json!({})))
                .collect();
        }
        Operation::Taint { node: name, taints, tainted } => {
            let taints = taints.iter().map(ToString::to_string).collect_vec();
            entry(if *tainted { "taint" } else { "untaint" }, &node(name), json!({ "taints": taints }))
        }
        Operation::LabelNode { node: name, change, .. } => {
            entry("label", &node(name), json!({ "key": change.key, "value": change.value }))
        }
    };
    vec![one]
}

fn entry(verb: &str, object: &Reference, mut details: Value) -> Value {
    details["verb"] = verb.into();
    details["object"] = json!(ObjectJson::from(object));
    details
}

fn patching(verb: &str, patch: &Patch, mut details: Value) -> Value {
    details["patchType"] = json!(patch.patch_type);
    details["patch"] = patch.body.clone();
    entry(verb, &patch.object, details)
}
