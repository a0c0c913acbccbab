//! What the model of Kueue adds to a report: the same full cluster from a file, without queues and with them.

use std::time::Instant;

use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use crate::harness::Unpend;
use crate::{median_of, show};

const VERSION: &str = "kueue.x-k8s.io/v1beta2";
const QUEUES: usize = 200;
const COHORTS: usize = 10;
const HOLDERS: usize = 8;
const WAITING: usize = 50;
const FLAVORS: [&str; 2] = ["a100", "h100"];
const GPU: &str = "nvidia.com/gpu";

pub fn run() {
    let unpend = Unpend::without_kubeconfig();
    unpend.write("nodes.json", &nodes(QUEUES).join("\n"));
    let time = |arguments: &[&str]| {
        median_of(5, || {
            let start = Instant::now();
            let outcome = unpend.run(&[arguments, &["-f", "nodes.json"]].concat());
            assert!(matches!(outcome.code, Some(0 | 1)), "{}", outcome.stderr);
            start.elapsed()
        })
    };
    println!("{} waiting Workloads and {} holders in {QUEUES} queues", QUEUES * WAITING, QUEUES * HOLDERS);
    show("explain, with no queues", time(&["explain"]));
    unpend.write("queues.json", &queues(QUEUES).format("\n").to_string());
    for command in [&["nodes"][..], &["queues"], &["explain"], &["explain", "-o", "json"]] {
        show(&format!("{}, with them", command.join(" ")), time(&[command, &["-f", "queues.json"]].concat()));
    }
}

/// Those of so many queues.
pub fn nodes(queues: usize) -> impl Iterator<Item = Value> {
    iproduct!(0..queues, FLAVORS).map(node)
}

/// With their flavors and their Workloads.
pub fn queues(count: usize) -> impl Iterator<Item = Value> {
    let flavor = |name| object("ResourceFlavor", name, None, &json!({ "nodeLabels": { "pool": name } }));
    let workloads = iproduct!(0..count, 0..HOLDERS + WAITING).map(workload);
    FLAVORS.map(flavor).into_iter().chain((0..count).flat_map(queue)).chain(workloads)
}

fn object(kind: &str, name: &str, namespace: Option<&str>, spec: &Value) -> Value {
    json!({ "apiVersion": VERSION, "kind": kind, "metadata": { "name": name, "namespace": namespace }, "spec": spec })
}

fn node((number, flavor): (usize, &str)) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": { "name": format!("{flavor}-{number}"), "labels": { "pool": flavor } },
        "status": { "allocatable": { "cpu": "96", "memory": "1Ti", "pods": "110", GPU: "8" } },
    })
}

/// Every other one is strict, and one in three preempts.
fn queue(number: usize) -> [Value; 2] {
    let name = format!("team-{number}");
    let quotas =
        json!([{ "name": "cpu", "nominalQuota": 96 }, { "name": GPU, "nominalQuota": HOLDERS, "borrowingLimit": 8 }]);
    let policy = if number.is_multiple_of(3) { "LowerPriority" } else { "Never" };
    let spec = json!({
        "cohortName": format!("org-{}", number % COHORTS), "namespaceSelector": {},
        "queueingStrategy": if number.is_multiple_of(2) { "StrictFIFO" } else { "BestEffortFIFO" },
        "preemption": { "withinClusterQueue": policy, "reclaimWithinCohort": policy },
        "resourceGroups": [{
            "coveredResources": ["cpu", GPU], "flavors": FLAVORS.map(|name| json!({ "name": name, "resources": quotas })),
        }],
    });
    let local = object("LocalQueue", "gpu", Some(&name), &json!({ "clusterQueue": name }));
    [object("ClusterQueue", &name, None, &spec), local]
}

/// The first few of a queue hold all of its GPUs. The others each have a size of their own, and some never fit.
fn workload((queue, number): (usize, usize)) -> Value {
    let (team, holds) = (format!("team-{queue}"), number < HOLDERS);
    let count = if holds { 2 } else { 1 + number % 18 };
    let requests = json!({ "cpu": format!("{}m", 1000 + 10 * number + queue), GPU: 1 });
    let template = json!({ "spec": { "containers": [{ "name": "main", "resources": { "requests": requests } }] } });
    let priority = if holds { 5 } else { number % 5 };
    let pod_set = json!({ "name": "main", "count": count, "template": template });
    let spec = json!({ "queueName": "gpu", "priority": priority, "podSets": [pod_set] });
    let mut workload = object("Workload", &format!("job-{number}"), Some(&team), &spec);
    if holds {
        let flavor = FLAVORS[number % FLAVORS.len()];
        let assignment = json!({
            "name": "main", "count": count, "flavors": { "cpu": flavor, GPU: flavor }, "resourceUsage": { "cpu": 4, GPU: count },
        });
        workload["status"] = json!({
            "admission": { "clusterQueue": team, "podSetAssignments": [assignment] },
            "conditions": [{ "type": "QuotaReserved", "status": "True" }, { "type": "Admitted", "status": "True" }],
        });
    }
    workload
}
