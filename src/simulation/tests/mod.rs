//! Small clusters for the tests of what-if, fixes and risks. The simulation itself fills them with pods.

mod behaviour;
mod controllers;
mod properties;
mod text;

use std::sync::Arc;

use serde_json::{Value, json};

use super::cancel::CancelToken;
use super::scenario::Scenario;
use super::steps::{self, Step};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::{Features, HOSTNAME_LABEL, Kind, Manifests, Object, Pod, Version, ZONE_LABEL};
use crate::source::wire::Decoder;

pub fn object(kind: Kind, value: Value) -> Object {
    Decoder::default().decode_value(kind, value).unwrap().unwrap()
}

/// With 4 cores.
pub fn node(name: &str, zone: &str) -> Object {
    let metadata = json!({ "name": name, "labels": { HOSTNAME_LABEL: name, ZONE_LABEL: zone } });
    object(
        Kind::Node,
        json!({ "metadata": metadata, "status": { "allocatable": { "cpu": "4", "memory": "8Gi", "pods": "110" } } }),
    )
}

/// `n1` in zone `a`, `n2` in zone `b` and so on, over three zones.
pub fn nodes(count: usize) -> Vec<Object> {
    (1..=count).zip(["a", "b", "c"].iter().cycle()).map(|(number, zone)| node(&format!("n{number}"), zone)).collect()
}

/// `spec` with one container that asks for `cpu`.
pub fn asking(cpu: &str, mut spec: Value) -> Value {
    spec["containers"] = json!([{ "name": "app", "resources": { "requests": { "cpu": cpu } } }]);
    spec
}

/// In namespace `shop`, with the label `app=NAME` on its pods.
pub fn workload(kind: Kind, name: &str, mut spec: Value, pod: &Value) -> Object {
    spec["selector"] = json!({ "matchLabels": { "app": name } });
    spec["template"] = json!({ "metadata": { "labels": { "app": name } }, "spec": pod });
    object(kind, json!({ "metadata": { "name": name, "namespace": "shop" }, "spec": spec }))
}

pub fn deployment(name: &str, replicas: usize, pod: &Value) -> Object {
    workload(Kind::Deployment, name, json!({ "replicas": replicas }), pod)
}

pub fn namespaced(kind: Kind, name: &str, spec: &Value) -> Object {
    object(kind, json!({ "metadata": { "name": name, "namespace": "shop" }, "spec": spec }))
}

pub fn budget(app: &str, mut spec: Value) -> Object {
    spec["selector"] = json!({ "matchLabels": { "app": app } });
    namespaced(Kind::Pdb, app, &spec)
}

/// Part of a pod's spec: one pod of the app to a node.
pub fn apart(app: &str) -> Value {
    let term = json!({ "labelSelector": { "matchLabels": { "app": app } }, "topologyKey": HOSTNAME_LABEL });
    json!({ "affinity": { "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } } })
}

/// Part of a pod's spec: the app's pods evenly over the zones.
pub fn spread(app: &str) -> Value {
    let rule = json!({ "maxSkew": 1, "topologyKey": ZONE_LABEL, "labelSelector": { "matchLabels": { "app": app } } });
    json!({ "topologySpreadConstraints": [rule] })
}

pub fn apply(objects: Vec<Object>) -> Step {
    let manifests = Arc::new(Manifests { objects, passed_over: Vec::new() });
    Step::Apply(steps::Apply { path: "manifest.yaml".to_owned(), namespace: None, manifests })
}

pub fn start(cluster: &Arc<Cluster>) -> Scenario {
    Scenario::new(cluster.clone(), &Profiles::default(), &CancelToken::default()).unwrap()
}

/// The cluster once the controllers and the scheduler have done what they can with the objects.
pub fn settled(objects: impl IntoIterator<Item = Object>) -> Arc<Cluster> {
    let mut scenario = start(&Arc::new(Cluster::new(Features::new(Version::new(1, 34, 3), &[]))));
    scenario.push(apply(objects.into_iter().collect()), &CancelToken::default()).unwrap();
    scenario.cluster().clone()
}

pub fn run(cluster: &Arc<Cluster>, steps: &[&str]) -> Scenario {
    let mut scenario = start(cluster);
    for step in steps {
        scenario.push(step.parse().unwrap(), &CancelToken::default()).unwrap();
    }
    scenario
}

/// The nodes of an app's pods, sorted, with `-` for a pod that has none.
pub fn places(cluster: &Cluster, app: &str) -> String {
    let is_own = |pod: &&Arc<Pod>| pod.labels.get("app").is_some_and(|own| *own == app) && !pod.is_terminating();
    let mut places: Vec<_> =
        cluster.objects().pods.iter().filter(is_own).map(|pod| pod.node.as_deref().unwrap_or("-")).collect();
    places.sort_unstable();
    places.join(" ")
}
