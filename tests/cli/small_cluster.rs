//! A cluster that a test puts together: nodes of 4 cores in pool `main`, and workloads in namespace `shop`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Run, unpend_with_input};

pub const ZONE: &str = "topology.kubernetes.io/zone";

pub struct SmallCluster(pub Vec<Value>);

pub fn object(api_version: &str, kind: &str, name: &str, spec: &Value) -> Value {
    let metadata = json!({ "name": name, "namespace": "shop", "uid": format!("{kind}-{name}") });
    json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec })
}

pub fn pod_spec(cpu: &str) -> Value {
    json!({ "containers": [{ "name": "app", "image": "app", "resources": { "requests": { "cpu": cpu } } }] })
}

pub fn deployment(name: &str, replicas: usize, spec: &Value) -> Value {
    let template = json!({ "metadata": { "labels": { "app": name } }, "spec": spec });
    let spec = json!({ "replicas": replicas, "selector": { "matchLabels": { "app": name } }, "template": template });
    object("apps/v1", "Deployment", name, &spec)
}

/// It waits if its node is empty.
pub fn pod(name: &str, app: &str, node: &str, spec: &Value) -> Value {
    let mut pod = object("v1", "Pod", name, spec);
    pod["metadata"]["labels"] = json!({ "app": app });
    pod["metadata"]["creationTimestamp"] = "2026-03-02T09:00:00Z".into();
    if !node.is_empty() {
        pod["spec"]["nodeName"] = node.into();
        pod["status"] = json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] });
    }
    pod
}

fn owned(mut object: Value, owner: &Value) -> Value {
    let Value::Object(metadata) = &owner["metadata"] else { unreachable!() };
    object["metadata"]["ownerReferences"] = json!([{
        "apiVersion": "apps/v1", "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": true,
    }]);
    object
}

impl SmallCluster {
    /// The first letter of a node's name is its zone.
    pub fn of(nodes: &str) -> Self {
        let node = |name: &str| {
            let labels =
                json!({ ZONE: name[..1], "kubernetes.io/hostname": name, "eks.amazonaws.com/nodegroup": "main" });
            let room = json!({ "cpu": "4", "memory": "16Gi", "pods": "110" });
            json!({
                "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "labels": labels },
                "status": { "allocatable": room, "conditions": [{ "type": "Ready", "status": "True" }] },
            })
        };
        let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } });
        Self(nodes.split(' ').map(node).chain([namespace]).collect())
    }

    pub fn with(mut self, object: Value) -> Self {
        self.0.push(object);
        self
    }

    /// A Deployment with a pod for each of `nodes`, which are `NAME-1-0` and so on.
    pub fn running(mut self, name: &str, spec: &Value, nodes: &[&str]) -> Self {
        let top = deployment(name, nodes.len(), spec);
        let mut set = owned(object("apps/v1", "ReplicaSet", &format!("{name}-1"), &top["spec"]), &top);
        let labels = json!({ "app": name, "pod-template-hash": "1" });
        set["spec"]["template"]["metadata"]["labels"] = labels.clone();
        set["spec"]["selector"]["matchLabels"] = labels.clone();
        for (number, node) in nodes.iter().enumerate() {
            let mut pod = owned(pod(&format!("{name}-1-{number}"), name, node, spec), &set);
            pod["metadata"]["labels"] = labels.clone();
            self.0.push(pod);
        }
        self.with(set).with(top)
    }

    pub fn budget(self, app: &str, min_available: usize) -> Self {
        let spec = json!({ "minAvailable": min_available, "selector": { "matchLabels": { "app": app } } });
        self.with(object("policy/v1", "PodDisruptionBudget", app, &spec))
    }

    pub fn pods(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.iter_mut().filter(|own| own["kind"] == "Pod")
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Run {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("cluster.json");
        std::fs::write(&path, self.0.iter().join("\n")).unwrap();
        unpend_with_input(&[args, &["-f", path.to_str().unwrap()]].concat(), input.as_bytes())
    }

    /// Each argument is one word.
    pub fn run(&self, command: &str) -> Run {
        self.run_with_input(&command.split(' ').collect_vec(), "")
    }
}
