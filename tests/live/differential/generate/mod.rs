//! Random clusters, small and crowded enough for the rules to get in each other's way.

mod devices;
mod placement;
mod preemption;
mod volumes;

use std::ops::RangeInclusive;

use chrono::{DateTime, SecondsFormat};
use fastrand::Rng;
use serde_json::{Value, json};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
const APPS: [&str; 3] = ["web", "cache", "queue"];
const NAMESPACE: &str = "shop";

#[derive(Clone, Copy)]
pub enum Topic {
    Placement,
    Volumes,
    Victims,
    DeviceClaims,
}

impl Topic {
    /// Devices are on by default from 1.34.
    pub fn in_version(minor: u32) -> Vec<Self> {
        [Self::Placement, Self::Volumes, Self::Victims]
            .into_iter()
            .chain((minor >= 34).then_some(Self::DeviceClaims))
            .collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Placement => "placement",
            Self::Volumes => "volumes",
            Self::Victims => "victims",
            Self::DeviceClaims => "device-claims",
        }
    }
}

/// Manifests, in an order in which they can be created.
pub fn cluster(topic: Topic, seed: u64) -> Vec<Value> {
    let mut draft = Draft { random: Rng::with_seed(seed << 8 | topic as u64), objects: Vec::new(), serial: 0 };
    match topic {
        Topic::Placement => placement::fill(&mut draft),
        Topic::Volumes => volumes::fill(&mut draft),
        Topic::Victims => preemption::fill(&mut draft),
        Topic::DeviceClaims => devices::fill(&mut draft),
    }
    draft.objects
}

struct Draft {
    random: Rng,
    objects: Vec<Value>,
    serial: i64,
}

impl Draft {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn maybe<T>(&mut self, percent: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.chance(percent).then(|| make(self))
    }

    fn several<T>(&mut self, count: RangeInclusive<usize>, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(count)).map(|_| make(self)).collect()
    }

    fn name(&mut self, stem: &str) -> String {
        self.serial += 1;
        format!("{stem}-{}", self.serial)
    }

    fn add(&mut self, api_version: &str, kind: &str, mut object: Value) {
        (object["apiVersion"], object["kind"]) = (json!(api_version), json!(kind));
        self.objects.push(object);
    }

    /// Adds a node with 4 cores, as changed by `vary`, and returns its name.
    fn add_node(&mut self, vary: impl FnOnce(&mut Self, &mut Value)) -> String {
        let name = self.name("node");
        let mut node = json!({
            "metadata": {"name": name, "labels": {HOST: name, ZONE: self.pick(&ZONES)}},
            "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}},
        });
        vary(self, &mut node);
        self.add("v1", "Node", node);
        name
    }

    /// A pod that runs on `node`, or else waits.
    fn pod(&mut self, node: Option<&str>, cpu: &str) -> Value {
        let app = self.pick(&APPS);
        let mut pod = json!({
            "metadata": {"name": self.name(app), "namespace": NAMESPACE, "labels": {"app": app}},
            "spec": {
                "nodeName": node,
                "containers": [{"name": "main", "image": format!("example.com/{app}:1"), "resources": {"requests": {"cpu": cpu}}}],
            },
        });
        if node.is_some() {
            // No two start together, since the scheduler breaks such a tie at random.
            let started =
                DateTime::from_timestamp(1_700_000_000 + self.random.i64(..).rem_euclid(1000) * 1000 + self.serial, 0);
            pod["status"] =
                json!({"phase": "Running", "startTime": started.unwrap().to_rfc3339_opts(SecondsFormat::Secs, true)});
        }
        pod
    }

    fn add_pod(&mut self, pod: Value) {
        self.add("v1", "Pod", pod);
    }

    fn add_priority_class(&mut self, name: &str, value: i32) {
        self.add("scheduling.k8s.io/v1", "PriorityClass", json!({"metadata": {"name": name}, "value": value}));
    }
}

fn nodes_where(key: &str, value: &str) -> Value {
    json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]})
}
