//! Writes a cluster as a stream of lean JSON objects.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const THEN: &str = "2026-03-01T08:00:00Z";
/// Of this many pods of [`spec`]`("500m")`, a node has room for two more.
pub const PODS_PER_NODE: usize = 30;
pub const REPLICAS: usize = 10;

pub struct Dump {
    out: BufWriter<File>,
    pub nodes: usize,
    pub namespace: String,
    written: usize,
}

/// `base` with the fields of `more`, at any depth.
pub fn merged(mut base: Value, more: Value) -> Value {
    let (Some(own), Value::Object(fields)) = (base.as_object_mut(), &more) else { return more };
    for (key, value) in fields {
        let before = own.remove(key).unwrap_or_default();
        own.insert(key.clone(), merged(before, value.clone()));
    }
    base
}

pub fn spec(cpu: &str) -> Value {
    let requests = json!({ "cpu": cpu, "memory": "1Gi" });
    json!({ "containers": [{ "name": "app", "image": "app:1", "resources": { "requests": requests } }] })
}

impl Dump {
    pub fn create(path: &Path, nodes: usize) -> Self {
        Self { out: BufWriter::new(File::create(path).unwrap()), nodes, namespace: "shop".to_owned(), written: 0 }
    }

    pub fn write(&mut self, object: &Value) {
        writeln!(self.out, "{object}").unwrap();
    }

    /// Returns a reference to it as a controller.
    pub fn cluster_wide(&mut self, api_version: &str, kind: &str, name: &str, body: Value) -> Value {
        self.written += 1;
        let uid = format!("00000000-0000-4000-8000-{:012}", self.written);
        let metadata = json!({ "name": name, "uid": uid, "creationTimestamp": THEN });
        let object = merged(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata }), body);
        self.write(&object);
        json!({ "apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true })
    }

    pub fn namespaced(&mut self, api_version: &str, kind: &str, name: &str, body: Value) -> Value {
        let body = merged(json!({ "metadata": { "namespace": self.namespace } }), body);
        self.cluster_wide(api_version, kind, name, body)
    }

    /// Nodes of 16 cpus in three zones, each with what `own` gives for its number.
    pub fn all_nodes(&mut self, own: impl Fn(usize) -> Value) {
        for number in 0..self.nodes {
            let name = format!("n{number}");
            let labels = json!({ HOST: name, ZONE: format!("z{}", number % 3) });
            let room = json!({ "cpu": "16", "memory": "64Gi", "pods": "110" });
            let status = json!({ "allocatable": room, "conditions": [{ "type": "Ready", "status": "True" }] });
            let node = json!({ "metadata": { "labels": labels }, "status": status });
            self.cluster_wide("v1", "Node", &name, merged(node, own(number)));
        }
    }

    /// It runs if it has a node, and is Pending if not.
    pub fn pod(&mut self, name: &str, spec: &Value, node: Option<usize>, more: Value) -> Value {
        let pod = match node {
            Some(node) => json!({
                "spec": merged(spec.clone(), json!({ "nodeName": format!("n{node}") })),
                "status": { "phase": "Running", "startTime": THEN, "conditions": [{ "type": "Ready", "status": "True" }] },
            }),
            None => json!({ "spec": spec, "status": { "phase": "Pending" } }),
        };
        self.namespaced("v1", "Pod", name, merged(pod, more))
    }

    /// Returns the metadata of its pods.
    pub fn controller(&mut self, (api_version, kind): (&str, &str), name: &str, spec: &Value, more: Value) -> Value {
        let labels = json!({ "app": name });
        let template = json!({ "metadata": { "labels": labels }, "spec": spec });
        let body = json!({ "spec": { "selector": { "matchLabels": labels }, "template": template } });
        let owner = self.namespaced(api_version, kind, name, merged(body, more));
        json!({ "metadata": { "labels": labels, "ownerReferences": [owner] } })
    }

    pub fn deployment(&mut self, name: &str, spec: &Value, places: &[Option<usize>]) {
        let size = json!({ "spec": { "replicas": places.len() } });
        let of_set = self.controller(("apps/v1", "Deployment"), name, spec, size.clone());
        let labels = json!({ "app": name, "pod-template-hash": "6d4f" });
        let template = json!({ "metadata": { "labels": labels }, "spec": spec });
        let body = json!({ "spec": { "selector": { "matchLabels": labels }, "template": template } });
        let set = self.namespaced("apps/v1", "ReplicaSet", &format!("{name}-6d4f"), merged(merged(body, size), of_set));
        let metadata = json!({ "metadata": { "labels": labels, "ownerReferences": [set] } });
        for (replica, node) in places.iter().enumerate() {
            self.pod(&format!("{name}-6d4f-{replica}"), spec, *node, metadata.clone());
        }
    }

    /// Where the replicas of the workload of this number run, when all nodes fill evenly.
    pub fn places(&self, workload: usize) -> Vec<Option<usize>> {
        (0..REPLICAS).map(|replica| Some((workload * REPLICAS + replica) % self.nodes)).collect()
    }

    /// How many workloads fill the nodes.
    pub fn workloads(&self) -> usize {
        self.nodes * PODS_PER_NODE / REPLICAS
    }

    /// Fills the nodes with Deployments called `svc-NUMBER`, each with what `own` adds to its spec.
    pub fn fill(&mut self, own: impl Fn(usize, &str) -> Value) {
        for number in 0..self.workloads() {
            let name = format!("svc-{number}");
            self.deployment(&name, &merged(spec("500m"), own(number, &name)), &self.places(number));
        }
    }

    /// A Deployment of one stuck pod for every five nodes.
    pub fn stuck(&mut self, own: impl Fn(usize, &str) -> Value) {
        for number in 0..self.nodes / 5 {
            let name = format!("big-{number}");
            self.deployment(&name, &merged(spec("8"), own(number, &name)), &[None]);
        }
    }
}
