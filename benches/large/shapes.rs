//! Clusters that each have very many of one thing. All that they hold grows in step with their nodes.

use serde_json::{Value, json};

use crate::dump::{Dump, HOST, PODS_PER_NODE, THEN, ZONE, merged, spec};

pub type Shape = fn(&mut Dump);

pub const SHAPES: [(&str, Shape); 16] = [
    ("plain", plain),
    ("anti-affinity", anti_affinity),
    ("budgets", budgets),
    ("daemons", daemons),
    ("devices", devices),
    ("evicted", evicted),
    ("indexed-job", indexed_job),
    ("local-volumes", local_volumes),
    ("namespaces", namespaces),
    ("nominated", nominated),
    ("one-deployment", one_deployment),
    ("outage", outage),
    ("own-sizes", own_sizes),
    ("own-taints", own_taints),
    ("queues", queues),
    ("runners", runners),
];

fn full_nodes(dump: &mut Dump) {
    dump.all_nodes(|_| json!({}));
    dump.fill(|_, _| json!({}));
}

fn plain(dump: &mut Dump) {
    full_nodes(dump);
    dump.stuck(|_, _| json!({}));
}

fn spread(app: &str, max_skew: u8) -> Value {
    let selector = json!({ "matchLabels": { "app": app } });
    let over = |key| json!({ "topologyKey": key, "maxSkew": max_skew, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector });
    json!({ "topologySpreadConstraints": [over(ZONE), over(HOST)] })
}

/// Every workload keeps its replicas apart.
fn anti_affinity(dump: &mut Dump) {
    let apart = |_, app: &str| {
        let term = json!({ "topologyKey": HOST, "labelSelector": { "matchLabels": { "app": app } } });
        let affinity = json!({ "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } });
        merged(spread(app, 2), json!({ "affinity": affinity }))
    };
    dump.all_nodes(|_| json!({}));
    dump.fill(apart);
    dump.stuck(apart);
}

/// A disruption budget for each workload, many priorities, and waiting pods that preempt.
fn budgets(dump: &mut Dump) {
    dump.all_nodes(|_| json!({}));
    dump.fill(|number, _| json!({ "priority": number % 100 }));
    for app in (0..dump.workloads()).map(|number| format!("svc-{number}")) {
        let budget = json!({ "maxUnavailable": 1, "selector": { "matchLabels": { "app": app } } });
        let body = json!({ "spec": budget, "status": { "disruptionsAllowed": 1 } });
        dump.namespaced("policy/v1", "PodDisruptionBudget", &app, body);
    }
    dump.stuck(|number, _| json!({ "priority": 40 + number % 120 }));
}

/// A new DaemonSet that fits no node.
fn daemons(dump: &mut Dump) {
    full_nodes(dump);
    let metadata = dump.controller(("apps/v1", "DaemonSet"), "agent", &spec("2"), json!({}));
    for node in 0..dump.nodes {
        let field = json!({ "key": "metadata.name", "operator": "In", "values": [format!("n{node}")] });
        let required = json!({ "nodeSelectorTerms": [{ "matchFields": [field] }] });
        let affinity = json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": required } });
        dump.pod(&format!("agent-{node}"), &merged(spec("2"), json!({ "affinity": affinity })), None, metadata.clone());
    }
}

/// Each node has one of its eight GPUs free, and the waiting pods each claim two.
fn devices(dump: &mut Dump) {
    const API: &str = "resource.k8s.io/v1";
    let claim = |dump: &mut Dump, name: &str, count: u8, node: Option<usize>, status: Value| {
        let request = json!({ "name": "gpu", "exactly": { "deviceClassName": "gpu", "count": count } });
        let body = json!({ "spec": { "devices": { "requests": [request] } }, "status": status });
        dump.namespaced(API, "ResourceClaim", name, body);
        let claims = json!({ "resourceClaims": [{ "name": "gpu", "resourceClaimName": name }] });
        dump.pod(name, &merged(spec("1"), claims), node, json!({}));
    };
    dump.all_nodes(|_| json!({}));
    let selector = json!({ "cel": { "expression": "device.attributes['gpu.example'].memory >= 40" } });
    dump.cluster_wide(API, "DeviceClass", "gpu", json!({ "spec": { "selectors": [selector] } }));
    for node in 0..dump.nodes {
        let pool = format!("n{node}");
        let device = |slot| {
            let attributes = json!({ "memory": { "int": 80 }, "serial": { "string": format!("{node}-{slot}") } });
            json!({ "name": format!("gpu-{slot}"), "attributes": attributes })
        };
        let slice = json!({
            "driver": "gpu.example", "nodeName": pool, "devices": (0..8).map(device).collect::<Value>(),
            "pool": { "name": pool, "generation": 1, "resourceSliceCount": 1 },
        });
        dump.cluster_wide(API, "ResourceSlice", &pool, json!({ "spec": slice }));
        for slot in 0..7 {
            let result =
                json!({ "request": "gpu", "driver": "gpu.example", "pool": pool, "device": format!("gpu-{slot}") });
            let status = json!({ "allocation": { "devices": { "results": [result] } } });
            claim(dump, &format!("train-{node}-{slot}"), 1, Some(node), status);
        }
    }
    for number in 0..dump.nodes / 2 {
        claim(dump, &format!("next-{number}"), 2, None, json!({}));
    }
}

/// Evicted pods that no one has cleaned up, and an event for each.
fn evicted(dump: &mut Dump) {
    plain(dump);
    let metadata =
        dump.controller(("apps/v1", "ReplicaSet"), "leaky", &spec("1"), json!({ "spec": { "replicas": 0 } }));
    for number in 0..dump.nodes * 40 {
        let (name, message) = (format!("leaky-{number}"), format!("It used {number}Ki of a disk that is full."));
        let status =
            json!({ "status": { "phase": "Failed", "reason": "Evicted", "message": message, "conditions": [] } });
        let pod = dump.pod(&name, &spec("1"), Some(number % 7), merged(metadata.clone(), status));
        let about = merged(pod, json!({ "namespace": dump.namespace }));
        let event = json!({ "involvedObject": about, "type": "Warning", "reason": "Evicted", "message": message, "lastTimestamp": THEN });
        dump.namespaced("v1", "Event", &name, event);
    }
}

/// One Job, whose pods differ in their index.
fn indexed_job(dump: &mut Dump) {
    full_nodes(dump);
    let size = dump.nodes * 10;
    let job = json!({ "spec": { "completionMode": "Indexed", "completions": size, "parallelism": size } });
    let metadata = dump.controller(("batch/v1", "Job"), "sweep", &spec("2"), job);
    for index in 0..size {
        let own =
            json!({ "metadata": { "labels": { "batch.kubernetes.io/job-completion-index": index.to_string() } } });
        dump.pod(&format!("sweep-{index}"), &spec("2"), None, merged(metadata.clone(), own));
    }
}

/// Databases on local disks. Of those that wait for cpu, half have their disks, and half are yet to get a free one.
fn local_volumes(dump: &mut Dump) {
    let wanted = json!({ "storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "5Gi" } } });
    let volume = |dump: &mut Dump, name: &str, node: usize, more: Value| {
        let rule = json!({ "key": HOST, "operator": "In", "values": [format!("n{node}")] });
        let spec = json!({
            "storageClassName": "local", "accessModes": ["ReadWriteOnce"], "capacity": { "storage": "5Gi" },
            "local": { "path": "/data" }, "nodeAffinity": { "required": { "nodeSelectorTerms": [{ "matchExpressions": [rule] }] } },
        });
        dump.cluster_wide("v1", "PersistentVolume", name, merged(json!({ "spec": spec }), more));
    };
    let database = |dump: &mut Dump, number: usize, cpu: &str, has_disks: bool, runs: bool| {
        let (set, places) = (format!("db-{number}"), dump.places(number));
        let templates = json!([{ "metadata": { "name": "data" }, "spec": wanted }]);
        let more =
            json!({ "replicas": places.len(), "podManagementPolicy": "Parallel", "volumeClaimTemplates": templates });
        let metadata = dump.controller(("apps/v1", "StatefulSet"), &set, &spec(cpu), json!({ "spec": more }));
        for (ordinal, node) in places.into_iter().flatten().enumerate() {
            let name = format!("data-{set}-{ordinal}");
            let mut claim = json!({ "spec": wanted, "status": { "phase": "Pending" } });
            if has_disks {
                let reference = json!({ "claimRef": { "namespace": dump.namespace, "name": name } });
                volume(dump, &name, node, json!({ "spec": reference, "status": { "phase": "Bound" } }));
                let metadata = json!({ "annotations": { "pv.kubernetes.io/bind-completed": "yes" } });
                let bound =
                    json!({ "metadata": metadata, "spec": { "volumeName": name }, "status": { "phase": "Bound" } });
                claim = merged(claim, bound);
            }
            dump.namespaced("v1", "PersistentVolumeClaim", &name, claim);
            let volumes = json!({ "volumes": [{ "name": "data", "persistentVolumeClaim": { "claimName": name } }] });
            dump.pod(&format!("{set}-{ordinal}"), &merged(spec(cpu), volumes), runs.then_some(node), metadata.clone());
        }
    };
    dump.all_nodes(|_| json!({}));
    let class = json!({ "provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer" });
    dump.cluster_wide("storage.k8s.io/v1", "StorageClass", "local", class);
    for node in 0..dump.nodes {
        volume(dump, &format!("spare-{node}"), node, json!({ "status": { "phase": "Available" } }));
        database(dump, node, "1400m", true, true);
    }
    for number in 0..dump.nodes / 10 {
        database(dump, dump.nodes + number, "4", number % 2 == 0, false);
    }
}

/// Each workload has a namespace of its own, with a quota and a Service.
fn namespaces(dump: &mut Dump) {
    dump.all_nodes(|_| json!({}));
    for number in 0..dump.workloads() {
        let name = format!("team-{number}");
        dump.cluster_wide("v1", "Namespace", &name, json!({}));
        dump.namespace = name;
        let hard = json!({ "requests.cpu": "64" });
        let quota = json!({ "spec": { "hard": hard }, "status": { "hard": hard, "used": { "requests.cpu": "5" } } });
        dump.namespaced("v1", "ResourceQuota", "cpu", quota);
        dump.namespaced("v1", "Service", "web", json!({ "spec": { "selector": { "app": "web" } } }));
        dump.deployment("web", &spec("500m"), &dump.places(number));
        if number % 15 == 0 {
            dump.deployment("big", &spec("8"), &[None]);
        }
    }
}

/// Pods that have each been promised a node of their own.
fn nominated(dump: &mut Dump) {
    full_nodes(dump);
    for node in 0..dump.nodes / 10 {
        let status = json!({ "status": { "nominatedNodeName": format!("n{node}") } });
        dump.pod(&format!("urgent-{node}"), &merged(spec("4"), json!({ "priority": 10 })), None, status);
    }
}

/// One Deployment fills the cluster, and wants more.
fn one_deployment(dump: &mut Dump) {
    dump.all_nodes(|_| json!({}));
    let nodes = dump.nodes;
    let running = (0..nodes * (PODS_PER_NODE + 2)).map(|number| Some(number % nodes));
    let places: Vec<_> = running.chain(vec![None; nodes * 4]).collect();
    dump.deployment("web", &merged(spec("500m"), spread("web", 1)), &places);
}

/// Every other node has stopped answering, and each workload waits with five new pods.
fn outage(dump: &mut Dump) {
    let taint = |effect| json!({ "key": "node.kubernetes.io/unreachable", "effect": effect, "timeAdded": THEN });
    let conditions = json!([{ "type": "Ready", "status": "Unknown", "lastTransitionTime": THEN }]);
    let down = json!({ "spec": { "taints": [taint("NoSchedule"), taint("NoExecute")] }, "status": { "conditions": conditions } });
    dump.all_nodes(|node| if node % 2 == 0 { down.clone() } else { json!({}) });
    for number in 0..dump.workloads() {
        dump.deployment(&format!("svc-{number}"), &spec("533m"), &[dump.places(number), vec![None; 5]].concat());
    }
}

/// No two waiting pods ask for the same.
fn own_sizes(dump: &mut Dump) {
    full_nodes(dump);
    for number in 0..dump.nodes {
        dump.pod(&format!("task-{number}"), &spec(&format!("{}m", 2000 + number)), None, json!({}));
    }
}

/// Each node is reserved for a tenant, and has a label and a size of its own.
fn own_taints(dump: &mut Dump) {
    let nodes = dump.nodes;
    let tenant =
        |number: usize| json!([{ "key": "tenant", "value": format!("t{}", number % nodes), "effect": "NoSchedule" }]);
    dump.all_nodes(|node| {
        json!({
            "metadata": { "labels": { "rack": format!("r{node}") } }, "spec": { "taints": tenant(node) },
            "status": { "allocatable": { "memory": format!("{}Ki", 60_000_000 + node) } },
        })
    });
    for number in 0..dump.workloads() {
        let spec = merged(spec("500m"), json!({ "tolerations": tenant(number) }));
        dump.deployment(&format!("svc-{number}"), &spec, &[Some(number % nodes); 10]);
    }
    dump.stuck(|number, _| json!({ "tolerations": tenant(number) }));
}

/// Beside the services, a queue of Kueue's for every 25 nodes, each with 50 waiting jobs.
fn queues(dump: &mut Dump) {
    full_nodes(dump);
    let count = dump.nodes / 25;
    crate::queues::nodes(count).chain(crate::queues::queues(count)).for_each(|object| dump.write(&object));
}

/// Bare pods that each have a label and an image of their own.
fn runners(dump: &mut Dump) {
    full_nodes(dump);
    for number in 0..dump.nodes * 10 {
        let mut spec = spec("2");
        spec["containers"][0]["image"] = format!("build:{number}").into();
        let labels = json!({ "metadata": { "labels": { "pipeline": number.to_string() } } });
        dump.pod(&format!("runner-{number}"), &spec, None, labels);
    }
}
