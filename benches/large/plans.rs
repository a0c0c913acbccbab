//! `check`, `plan` and `waste` against the time that it takes to read their dump. A zone has just come back in it.

use std::collections::HashMap;
use std::time::Instant;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::cluster::{Plan, node_name};
use crate::harness::Unpend;
use crate::median_of;

const NODES: usize = 1000;
const MANIFESTS: usize = 20;

pub fn run() {
    let unpend = Unpend::without_kubeconfig();
    let refuges: HashMap<_, _> =
        (2..NODES).step_by(3).map(|own| (node_name(own), node_name(own - 1 - own % 2))).collect();
    let objects = Plan::usual(NODES).objects().flat_map(|mut object| {
        let spec = &object["spec"];
        let refuge = spec["nodeName"].as_str().and_then(|node| refuges.get(node));
        if let Some(refuge) = refuge.filter(|_| spec["topologySpreadConstraints"].is_array()) {
            object["spec"]["nodeName"] = refuge.as_str().into();
        }
        usage(&object).into_iter().chain([object])
    });
    unpend.write("dump.json", &objects.format("\n").to_string());
    unpend.write("fits.json", &(0..MANIFESTS).map(|number| deployment(number, "200m")).join("\n"));
    unpend.write("too-big.json", &(0..MANIFESTS).map(|number| deployment(number, "900")).join("\n"));
    let time = |command: &str| {
        median_of(3, || {
            let start = Instant::now();
            let outcome = unpend.run(&command.split(' ').chain(["-f", "dump.json"]).collect_vec());
            assert!(matches!(outcome.code, Some(0 | 1)), "{}", outcome.stderr);
            start.elapsed()
        })
        .as_secs_f64()
    };
    let reading = time("nodes");
    println!("{:<52}{reading:>8.2} s", "nodes, which does little but read");
    for command in [
        "check fits.json -n tenant-1",
        "check too-big.json -n tenant-1",
        "plan drain -l pool=gpu",
        "plan drain -l pool=common",
        "plan drain -l pool=batch --for-good",
        "plan rebalance",
        "waste",
    ] {
        let own = time(command);
        println!("{command:<52}{own:>8.2} s{:>8.1} times", own / reading);
    }
}

fn usage(pod: &Value) -> Option<Value> {
    pod["spec"]["nodeName"].as_str()?;
    let Value::Object(metadata) = &pod["metadata"] else { return None };
    let container = |own: &Value| json!({ "name": own["name"], "usage": { "cpu": "90m", "memory": "200Mi" } });
    Some(json!({
        "apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics",
        "metadata": { "namespace": metadata["namespace"], "name": metadata["name"] },
        "containers": pod["spec"]["containers"].as_array()?.iter().map(container).collect::<Value>(),
    }))
}

fn deployment(number: usize, cpu: &str) -> Value {
    let name = format!("new-{number}");
    let container = json!({ "name": "app", "image": "app", "resources": { "requests": { "cpu": cpu } } });
    let template = json!({ "metadata": { "labels": { "app": name } }, "spec": { "containers": [container] } });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name },
        "spec": { "replicas": 10, "selector": { "matchLabels": { "app": name } }, "template": template },
    })
}
