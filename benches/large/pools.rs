//! What an autoscaler's model adds to a report: the same full cluster from a file, without pools and with them.

use std::time::{Duration, Instant};

use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use crate::harness::Unpend;
use crate::{median_of, show};

const POOLS: usize = 30;
const NODES: usize = 300;
const WORKLOADS: usize = 100;
const REPLICAS: usize = 10;
const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
const CPUS: [usize; 8] = [2, 4, 8, 16, 32, 48, 64, 96];
const FAMILIES: usize = 100;

pub fn run() {
    let unpend = Unpend::without_kubeconfig();
    let pods = iproduct!(0..WORKLOADS, 0..REPLICAS).map(|(workload, replica)| waiting_pod(workload, replica));
    unpend.write("cluster.json", &(0..NODES).flat_map(full_node).chain(pods).join("\n"));
    unpend.write("types.json", &catalogue().to_string());
    let time = |flags: &[&str]| -> Duration {
        median_of(5, || {
            let start = Instant::now();
            let outcome = unpend.run(&[&["explain", "-A", "-o", "json", "-f", "cluster.json"], flags].concat());
            assert!(matches!(outcome.code, Some(0 | 1)), "{}", outcome.stderr);
            start.elapsed()
        })
    };
    println!("{} waiting pods, {POOLS} pools, {} instance types", WORKLOADS * REPLICAS, FAMILIES * CPUS.len());
    show("explain, with no autoscaler", time(&[]));
    for (state, limit) in [("that can grow", "10000"), ("at their limits", "80")] {
        unpend.write("pools.json", &(0..POOLS).map(|number| pool(number, limit)).join("\n"));
        show(&format!("explain, with pools {state}"), time(&["-f", "pools.json", "--instance-types", "types.json"]));
        show("  and with no list of types", time(&["-f", "pools.json"]));
    }
}

fn catalogue() -> Value {
    let instance_type = |(family, cpus): (usize, usize)| {
        let (category, memory) = [("c", 2), ("m", 4), ("r", 8)][family % 3];
        let offering = |(zone, sold)| json!({ "zone": zone, "capacityType": sold, "price": cpus * memory + family });
        json!({
            "name": format!("{category}{family}.{cpus}"), "cpu": cpus, "memory": format!("{}Gi", cpus * memory), "pods": 110,
            "labels": { "kubernetes.io/arch": "amd64", "karpenter.k8s.aws/instance-category": category },
            "offerings": iproduct!(ZONES, ["spot", "on-demand"]).map(offering).collect_vec(),
        })
    };
    json!({ "instanceTypes": iproduct!(0..FAMILIES, CPUS).map(instance_type).collect_vec() })
}

fn pool(number: usize, limit: &str) -> Value {
    let template = json!({
        "metadata": { "labels": { "team": format!("team-{number}") } },
        "spec": {
            "nodeClassRef": { "group": "karpenter.k8s.aws" },
            "requirements": [{ "key": "karpenter.k8s.aws/instance-category", "operator": "In", "values": ["c", "m", "r"] }],
        },
    });
    json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": format!("pool-{number}") },
        "spec": { "limits": { "cpu": limit }, "template": template },
        "status": { "conditions": [{ "type": "Ready", "status": "True" }] },
    })
}

fn containers(cpu: &str) -> Value {
    json!([{ "name": "app", "resources": { "requests": { "cpu": cpu, "memory": "1Gi" } } }])
}

fn full_node(number: usize) -> [Value; 2] {
    let name = format!("node-{number}");
    let labels = json!({
        "kubernetes.io/hostname": name, "topology.kubernetes.io/zone": ZONES[number / POOLS % ZONES.len()],
        "team": format!("team-{}", number % POOLS), "node.kubernetes.io/instance-type": "m1.8",
        "karpenter.sh/nodepool": format!("pool-{}", number % POOLS), "karpenter.sh/initialized": "true",
        "karpenter.sh/registered": "true", "karpenter.k8s.aws/instance-category": "m",
    });
    let size = json!({ "cpu": "8", "memory": "32Gi", "pods": "110" });
    [
        json!({
            "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "labels": labels },
            "status": { "capacity": size, "allocatable": size },
        }),
        json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name, "namespace": "shop" },
            "spec": { "nodeName": name, "containers": containers("7900m") }, "status": { "phase": "Running" },
        }),
    ]
}

/// Each workload has a size of its own. One in three spreads over zones, and one in ten takes any pool.
fn waiting_pod(workload: usize, replica: usize) -> Value {
    let labels = json!({ "app": format!("app-{workload}") });
    let spread = json!({
        "maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": { "matchLabels": labels },
    });
    let owner = json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": labels["app"], "controller": true });
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": { "name": format!("app-{workload}-{replica}"), "namespace": "shop", "labels": labels, "ownerReferences": [owner] },
        "spec": {
            "containers": containers(&format!("{}m", 500 + 20 * workload)),
            "nodeSelector": (!workload.is_multiple_of(10)).then(|| json!({ "team": format!("team-{}", workload % POOLS) })),
            "topologySpreadConstraints": Vec::from_iter(workload.is_multiple_of(3).then_some(spread)),
        },
        "status": { "phase": "Pending", "conditions": [{ "type": "PodScheduled", "status": "False", "reason": "Unschedulable" }] },
    })
}
