//! A generated cluster of any size, with objects as heavy as those of a real one.

use serde_json::{Value, json};

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";
const DRIVER: &str = "disk.csi.example.com";
const BORN: &str = "2026-03-02T09:00:00Z";
const AGENTS: [&str; 3] = ["dns-cache", "log-shipper", "node-probe"];
/// With the agents, that makes 30 pods a node.
const REPLICAS_PER_NODE: usize = 27;
const SIZES: [usize; 9] = [2, 3, 4, 5, 8, 10, 20, 50, 150];

#[derive(Clone, Copy)]
pub struct Plan {
    pub nodes: usize,
    pub stuck_workloads: usize,
    pub stuck_replicas: usize,
}

/// A ReplicaSet, StatefulSet or DaemonSet. Each place is the node of one pod, or `None` for a pod that waits.
struct Workload {
    kind: &'static str,
    namespace: String,
    name: String,
    spec: Value,
    places: Vec<Option<usize>>,
}

pub fn node_name(index: usize) -> String {
    format!("ip-10-{}-{}-{}.ec2.internal", index % 3, index / 250, index % 250)
}

fn zone_of(node: usize) -> String {
    format!("zone-{}", ["a", "b", "c"][node % 3])
}

fn object(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, mut rest: Value) -> Value {
    (rest["apiVersion"], rest["kind"]) = (api_version.into(), kind.into());
    let metadata = &mut rest["metadata"];
    (metadata["name"], metadata["uid"], metadata["creationTimestamp"]) = (name.into(), uid(kind, name), BORN.into());
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.into();
    }
    rest
}

fn uid(kind: &str, name: &str) -> Value {
    let hash = std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::with_seed(1), (kind, name));
    format!("{:08x}-0000-4000-8000-{:012x}", hash >> 32, hash & 0xffff_ffff).into()
}

impl Plan {
    /// One pod waits for every five nodes.
    pub fn usual(nodes: usize) -> Self {
        Self { nodes, stuck_workloads: nodes / 25, stuck_replicas: 5 }
    }

    pub fn stuck_pods(self) -> usize {
        self.stuck_workloads * self.stuck_replicas
    }

    pub fn objects(self) -> impl Iterator<Item = Value> {
        let class = json!({ "provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer" });
        let namespace = move |index| object("v1", "Namespace", None, &self.namespace(index), json!({}));
        let workloads =
            self.agents().chain(self.services()).chain((0..self.stuck_workloads).map(move |n| self.stuck(n)));
        std::iter::once(object("storage.k8s.io/v1", "StorageClass", None, "fast", class))
            .chain((0..self.namespaces()).map(namespace))
            .chain((0..self.nodes).flat_map(node))
            .chain(workloads.flat_map(Workload::objects))
    }

    /// As `kubectl get -o json` prints it, without the indentation.
    pub fn to_json(self) -> Vec<u8> {
        let mut text = br#"{"apiVersion":"v1","items":["#.to_vec();
        for object in self.objects() {
            serde_json::to_writer(&mut text, &object).unwrap();
            text.extend(b",\n");
        }
        text.truncate(text.len() - 2);
        text.extend(br#"],"kind":"List"}"#);
        text
    }

    fn namespaces(self) -> usize {
        self.nodes.div_ceil(25)
    }

    fn namespace(self, serial: usize) -> String {
        format!("tenant-{}", serial % self.namespaces())
    }

    fn agents(self) -> impl Iterator<Item = Workload> {
        AGENTS.into_iter().map(move |name| {
            let mut spec = pod_spec(name, "50m", "96Mi");
            spec["tolerations"] = json!([{ "operator": "Exists" }]);
            if name == AGENTS[0] {
                spec["containers"][0]["ports"] = host_port();
            }
            let places = (0..self.nodes).map(Some).collect();
            Workload { kind: "DaemonSet", namespace: self.namespace(0), name: name.to_owned(), spec, places }
        })
    }

    /// Their pods are dealt to the nodes in turn, so that every spread and anti-affinity holds.
    fn services(self) -> impl Iterator<Item = Workload> {
        let (mut random, mut dealt) = (fastrand::Rng::with_seed(7), 0);
        (0..).map_while(move |serial: usize| {
            let size = SIZES[random.usize(..SIZES.len())].min(self.nodes).min(self.nodes * REPLICAS_PER_NODE - dealt);
            let places: Vec<_> = (dealt..dealt + size).map(|slot| Some(slot % self.nodes)).collect();
            dealt += size;
            let name = format!("svc-{serial}");
            let (cpu, memory) = (format!("{}m", 100 * random.u8(1..8)), format!("{}Mi", 256 * random.u16(1..12)));
            let mut spec = pod_spec(&name, &cpu, &memory);
            spec["tolerations"].as_array_mut()?.push(json!({ "key": "reserved", "operator": "Exists" }));
            match serial % 6 {
                0 => spec["affinity"] = apart(&name, HOST),
                1 | 2 => spec["topologySpreadConstraints"] = spread(&name, 1),
                _ => {}
            }
            let kind = if serial % 24 == 5 { "StatefulSet" } else { "ReplicaSet" };
            (size > 0).then(|| Workload { kind, namespace: self.namespace(serial), name, spec, places })
        })
    }

    /// Each has one of ten causes, and requests of its own so that no two share a verdict.
    fn stuck(self, serial: usize) -> Workload {
        let name = format!("waiting-{serial}");
        let mut spec = pod_spec(&name, &format!("{}m", 20 + serial), "128Mi");
        let (mut kind, mut places) = ("ReplicaSet", vec![None; self.stuck_replicas]);
        let one_in_each_zone = [Some(1), Some(2), Some(3)];
        let resources = &mut spec["containers"][0]["resources"];
        match serial % 10 {
            0 => resources["requests"]["cpu"] = format!("{}m", 14_000 + serial).into(),
            1 => (resources["requests"]["memory"], resources["limits"]["memory"]) = ("56Gi".into(), "56Gi".into()),
            2 => {
                (resources["requests"]["nvidia.com/gpu"], resources["limits"]["nvidia.com/gpu"]) = (4.into(), 4.into());
            }
            3 => spec["nodeSelector"] = json!({ "pool": "comon" }),
            4 => spec["nodeSelector"] = json!({ "pool": "batch" }),
            5 => spec["containers"][0]["ports"] = host_port(),
            6 => spec["volumes"][0] = json!({ "name": "settings", "persistentVolumeClaim": { "claimName": "lost" } }),
            7 => (kind, spec["nodeSelector"]) = ("StatefulSet", json!({ ZONE: zone_of(1) })),
            8 => {
                spec["affinity"] = apart(&name, ZONE);
                places.extend(one_in_each_zone);
            }
            _ => {
                spec["topologySpreadConstraints"] = spread(&name, 5);
                places.extend(one_in_each_zone);
            }
        }
        Workload { kind, namespace: self.namespace(serial), name, spec, places }
    }

    /// A short-lived pod, on a node or, with `None`, one that fits nowhere.
    pub fn visitor(self, name: &str, node: Option<usize>) -> Value {
        let mut spec = pod_spec("visitor", if node.is_some() { "10m" } else { "900" }, "16Mi");
        spec["priority"] = 1000.into();
        pod(&self.namespace(0), name, json!({ "labels": { "app": "visitor" } }), spec, node)
    }
}

fn node(index: usize) -> [Value; 2] {
    let name = node_name(index);
    let pool = match index % 20 {
        0 => "gpu",
        10..14 => "batch",
        _ => "common",
    };
    let mut room = json!({ "cpu": "15800m", "memory": "61Gi", "ephemeral-storage": "90Gi", "pods": "110" });
    if pool == "gpu" {
        room["nvidia.com/gpu"] = "2".into();
    }
    let taints = (pool != "common").then(|| json!([{ "key": "reserved", "value": pool, "effect": "NoSchedule" }]));
    let image = |n: usize| json!({ "names": [format!("images.example.com/svc-{}:v3", (index + 7 * n) % 300)], "sizeBytes": 90_000_000 });
    let labels = json!({
        HOST: name, ZONE: zone_of(index), "pool": pool, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": format!("{pool}-16"),
    });
    let status = json!({
        "capacity": room, "allocatable": room, "images": (0..30).map(image).collect::<Value>(),
        "conditions": [{ "type": "Ready", "status": "True" }], "nodeInfo": { "kubeletVersion": "v1.34.3" },
    });
    let names =
        |map: &Value| map.as_object().unwrap().keys().map(|key| (format!("f:{key}"), json!({}))).collect::<Value>();
    let entry = |manager: &str, subresource: &str, fields: Value| {
        json!({
            "manager": manager, "operation": "Update", "apiVersion": "v1", "subresource": subresource,
            "time": "2026-03-02T09:00:30Z", "fieldsType": "FieldsV1", "fieldsV1": fields,
        })
    };
    let conditions = (0..40).map(|number| (format!("f:condition-field-{number}"), json!({}))).collect::<Value>();
    let managers = json!([
        entry("kubelet", "", json!({ "f:metadata": { "f:labels": names(&labels) }, "f:spec": { "f:providerID": {} } })),
        entry("kube-controller-manager", "", json!({ "f:spec": { "f:podCIDR": {}, "f:taints": {} } })),
        entry(
            "kubelet",
            "status",
            json!({ "f:status": { "f:allocatable": names(&room), "f:conditions": conditions } })
        ),
    ]);
    let drivers = json!([{ "name": DRIVER, "nodeID": name, "allocatable": { "count": 26 } }]);
    [
        object(
            "v1",
            "Node",
            None,
            &name,
            json!({ "metadata": { "labels": labels, "managedFields": managers }, "spec": { "taints": taints }, "status": status }),
        ),
        object("storage.k8s.io/v1", "CSINode", None, &name, json!({ "spec": { "drivers": drivers } })),
    ]
}

fn host_port() -> Value {
    json!([{ "containerPort": 5353, "hostPort": 5353, "protocol": "TCP" }])
}

fn apart(app: &str, key: &str) -> Value {
    let term = json!({ "topologyKey": key, "labelSelector": { "matchLabels": { "app": app } } });
    json!({ "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } })
}

fn spread(app: &str, min_domains: u8) -> Value {
    json!([{
        "topologyKey": ZONE, "maxSkew": 1, "minDomains": min_domains, "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": { "matchLabels": { "app": app } },
    }])
}

fn pod_spec(app: &str, cpu: &str, memory: &str) -> Value {
    let variable =
        |n| json!({ "name": format!("UPSTREAM_{n}_URL"), "value": format!("http://{app}-{n}.example.com:8443/api") });
    let probe = json!({ "httpGet": { "path": "/ready", "port": 8443 }, "periodSeconds": 5, "failureThreshold": 4 });
    let patience = |key| json!({ "key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300 });
    json!({
        "containers": [{
            "name": "main", "image": format!("images.example.com/{app}:v3"), "env": (0..12).map(variable).collect::<Value>(),
            "resources": { "requests": { "cpu": cpu, "memory": memory }, "limits": { "memory": memory } },
            "readinessProbe": probe, "livenessProbe": probe, "volumeMounts": [{ "name": "settings", "mountPath": "/settings" }],
        }],
        "volumes": [{ "name": "settings", "configMap": { "name": app } }],
        "tolerations": [patience("node.kubernetes.io/not-ready"), patience("node.kubernetes.io/unreachable")],
        "schedulerName": "default-scheduler", "priority": 0,
    })
}

/// The tree of field names that the API server keeps beside each object.
fn field_tree(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, inner)| (format!("f:{name}"), field_tree(inner))).collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().enumerate().map(|(at, item)| (format!("k:{{\"name\":\"{at}\"}}"), field_tree(item))).collect()
        }
        _ => json!({}),
    }
}

fn pod(namespace: &str, name: &str, mut metadata: Value, mut spec: Value, node: Option<usize>) -> Value {
    let mut status = json!({ "phase": "Pending" });
    if let Some(node) = node {
        spec["nodeName"] = node_name(node).into();
        let condition = |kind| json!({ "type": kind, "status": "True", "lastTransitionTime": BORN });
        let (image, id) = (&spec["containers"][0]["image"], uid("Container", name));
        status = json!({
            "phase": "Running", "startTime": BORN, "qosClass": "Burstable",
            "conditions": (["PodScheduled", "Initialized", "ContainersReady", "Ready"].map(condition)),
            "containerStatuses": [{
                "name": "main", "ready": true, "restartCount": 0, "image": image, "imageID": id, "containerID": id,
                "state": { "running": { "startedAt": BORN } },
            }],
        });
    }
    let fields = field_tree(&json!({ "spec": spec, "status": status }));
    metadata["managedFields"] = json!([{
        "manager": "generator", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields,
    }]);
    object("v1", "Pod", Some(namespace), name, json!({ "metadata": metadata, "spec": spec, "status": status }))
}

/// A claim, and the volume in one zone that it is bound to.
fn disk(namespace: &str, name: &str, zone: &str) -> [Value; 2] {
    let place =
        json!({ "nodeSelectorTerms": [{ "matchExpressions": [{ "key": ZONE, "operator": "In", "values": [zone] }] }] });
    let claim = json!({
        "metadata": { "annotations": { "pv.kubernetes.io/bind-completed": "yes" } }, "status": { "phase": "Bound" },
        "spec": {
            "accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "volumeName": name,
            "resources": { "requests": { "storage": "20Gi" } },
        },
    });
    let volume = json!({
        "status": { "phase": "Bound" },
        "spec": {
            "accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "capacity": { "storage": "20Gi" },
            "csi": { "driver": DRIVER, "volumeHandle": name }, "nodeAffinity": { "required": place },
            "claimRef": { "namespace": namespace, "name": name },
        },
    });
    [
        object("v1", "PersistentVolumeClaim", Some(namespace), name, claim),
        object("v1", "PersistentVolume", None, name, volume),
    ]
}

impl Workload {
    fn objects(self) -> Vec<Value> {
        let Self { kind, namespace, name, spec, places } = self;
        let labels = json!({ "app": name, "tenant": namespace, "release": "stable" });
        let mut declared = json!({
            "selector": { "matchLabels": { "app": name } }, "template": { "metadata": { "labels": labels }, "spec": spec },
        });
        if kind != "DaemonSet" {
            declared["replicas"] = places.len().into();
        }
        let service = json!({ "spec": { "selector": { "app": name }, "clusterIP": "None" } });
        let mut objects = vec![
            object("apps/v1", kind, Some(&namespace), &name, json!({ "spec": declared })),
            object("v1", "Service", Some(&namespace), &name, service),
        ];
        let owner = json!([{ "apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid(kind, &name), "controller": true }]);
        for (ordinal, node) in places.into_iter().enumerate() {
            let (pod_name, mut spec) = (format!("{name}-{ordinal}"), spec.clone());
            if kind == "StatefulSet" {
                objects.extend(disk(&namespace, &pod_name, &zone_of(node.unwrap_or(0))));
                spec["volumes"][0] = json!({ "name": "settings", "persistentVolumeClaim": { "claimName": pod_name } });
            }
            objects.push(pod(&namespace, &pod_name, json!({ "labels": labels, "ownerReferences": owner }), spec, node));
        }
        objects
    }
}
