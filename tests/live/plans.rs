//! Plans, carried out with kubectl on the real controllers.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::case::{Case, object, plane};
use crate::harness::wait_for;

const ZONE: &str = "topology.kubernetes.io/zone";

/// Only its own options lead its commands to the cluster.
fn plan(case: &Case<'_>, arguments: &[&str], code: i32) -> Value {
    let kubeconfig = case.plane.admin_kubeconfig();
    let options = ["-n", case.name, "-o", "json", "--kubeconfig", kubeconfig.to_str().unwrap()];
    case.plane.unpend("viewer").run(&[&["plan"], arguments, &options].concat()).json(code)
}

fn protect(case: &Case<'_>, app: &str, min_available: usize, running: usize) {
    let spec = json!({ "minAvailable": min_available, "selector": { "matchLabels": { "app": app } } });
    let mut budget = object("policy/v1", "PodDisruptionBudget", &spec);
    budget["metadata"]["name"] = app.into();
    let path = case.create(budget);
    wait_for("the budget to be counted", || {
        let status = case.plane.api.get(&path)["status"].take();
        if status["currentHealthy"] == running { Ok(()) } else { Err(status.to_string()) }
    });
}

fn deployment(case: &Case<'_>, name: &str, cpu: &str, replicas: usize) -> Value {
    let mut deployment = case.workload("Deployment", name, cpu);
    deployment["spec"]["replicas"] = replicas.into();
    deployment
}

#[test]
#[ignore = "needs a control plane"]
fn a_drain_plan_runs_to_its_end_once_its_blocker_and_surge_are_seen_to() {
    let plane = plane();
    let case = Case::new(&plane, "old");
    let old = ["old", "old-1", "old-2"];
    old[1..].iter().for_each(|name| case.add_node(name));
    case.create(deployment(&case, "web", "1500m", 3));
    let only = case.create(deployment(&case, "only", "100m", 1));
    case.comes_to(4, 0);
    protect(&case, "web", 2, 3);
    protect(&case, "only", 1, 1);

    let plan = plan(&case, &["drain", "-l", "case=old"], 1);
    assert_eq!(plan["context"], "test");
    let [blocker] = &plan["blockers"].as_array().unwrap()[..] else { panic!("{plan:#}") };
    assert_eq!(json!([blocker["budgets"], plan["surge"][0]["nodes"]]), json!([["old/only"], 1]), "{plan:#}");
    let node = blocker["nodes"][0].as_str().unwrap();
    let hasty = format!("kubectl drain {node} --pod-selector app=only --dry-run=server --timeout 2s");
    let kubeconfig = plane.admin_kubeconfig();
    let refusal = case.run(&json!([format!("{hasty} --kubeconfig {}", kubeconfig.display())])).unwrap_err();
    assert!(refusal.contains("disruption budget"), "{refusal}");

    case.add_node("spare");
    plane.api.patch(&only, &json!({ "spec": { "replicas": blocker["replicas"] } }));
    let first = case.comes_to(5, 0);
    let mut drained = Vec::new();
    for wave in plan["waves"].as_array().unwrap() {
        case.run(&json!([wave["drain"]])).unwrap();
        let nodes = wave["nodes"].as_array().unwrap();
        assert!(case.comes_to(5, 0).iter().all(|pod| !nodes.contains(&pod["spec"]["nodeName"])));
        case.run(&json!([wave["uncordon"]])).unwrap();
        drained.extend(nodes.iter().map(|name| name.as_str().unwrap()));
    }
    assert_eq!(drained.into_iter().sorted().collect_vec(), old);
    let last = case.comes_to(5, 0);
    let mut stayed = first.iter().filter(|pod| last.iter().any(|own| own["metadata"]["uid"] == pod["metadata"]["uid"]));
    assert!(stayed.all(|pod| pod["spec"]["nodeName"] == "spare"));
}

#[test]
#[ignore = "needs a control plane"]
fn after_a_zone_comes_back_a_rebalance_ends_as_planned() {
    let plane = plane();
    for (name, when) in [("hard", "DoNotSchedule"), ("soft", "ScheduleAnyway")] {
        let case = Case::new(&plane, name);
        let put_in_zone = |node: &str| {
            plane.api.patch(&format!("/api/v1/nodes/{node}"), &json!({ "metadata": { "labels": { ZONE: node } } }));
        };
        let add_zone = |suffix: &str| {
            case.add_node(&format!("{name}-{suffix}"));
            put_in_zone(&format!("{name}-{suffix}"));
        };
        put_in_zone(name);
        add_zone("b");
        let mut web = deployment(&case, "web", "100m", 9);
        let selector = json!({ "matchLabels": { "app": "web" } });
        web["spec"]["template"]["spec"]["topologySpreadConstraints"] =
            json!([{ "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": when, "labelSelector": selector }]);
        case.create(web);
        case.comes_to(9, 0);
        protect(&case, "web", 8, 9);
        add_zone("back");

        let planned = plan(&case, &["rebalance"], 0);
        assert_eq!(planned["moves"].as_array().unwrap().len(), 3, "{planned:#}");
        let keeps_budget = |pods: &[Value]| {
            let is_up =
                |pod: &&Value| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null();
            assert!(pods.iter().filter(is_up).count() >= 8);
        };
        case.run_watching(&planned["commands"], keeps_budget).unwrap();
        let pods = case.comes_to(9, 0);
        let zones = pods.iter().counts_by(|pod| pod["spec"]["nodeName"].as_str().unwrap());
        assert_eq!(json!(zones), planned["workloads"][0]["after"]);
        assert_eq!(plan(&case, &["rebalance"], 0)["moves"], json!([]));
    }
}
