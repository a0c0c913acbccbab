//! What unpend learns of the past from a real API server: from a cold start, and while it watches.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{ControlPlane, LIVE, kubelet, wait_for};

/// One node, and on it the one pod of `shop/web`, which selects it by a label.
fn healthy() -> ControlPlane {
    let mut plane = ControlPlane::start();
    let labels = json!({ "app": "web" });
    let spec = json!({ "containers": [{ "name": "app", "image": "app" }], "nodeSelector": { "disk": "ssd" } });
    plane.api.load(&[
        json!({
            "apiVersion": "v1", "kind": "Node", "metadata": { "name": "only", "labels": { "disk": "ssd" } },
            "status": { "allocatable": { "cpu": "2", "memory": "4Gi", "pods": "9" } },
        }),
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web", "namespace": "shop" },
            "spec": { "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": spec } },
        }),
    ]);
    plane.start_scheduler(json!({ "podMaxBackoffSeconds": 1 }), &[]);
    plane.start_controllers("deployment,replicaset", &[]);
    plane.kubectl(&["create", "clusterrolebinding", "viewer", "--clusterrole=cluster-admin", "--user=viewer"]);
    wait_for("the pod to run", || {
        let pod = plane.api.get("/api/v1/namespaces/shop/pods")["items"][0].clone();
        pod["spec"]["nodeName"].as_str().map(|_| kubelet::tend(&plane.api, &pod)).ok_or_else(String::new)
    });
    // The server keeps times to the second, and an edit is told from the creation by its time.
    sleep(Duration::from_secs(1));
    plane
}

fn replace_pod(plane: &ControlPlane) {
    plane.kubectl(&["-n", "shop", "delete", "pod", "--all", "--force"]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_cold_start_finds_who_tainted_a_node_and_that_it_has_lost_a_label() {
    let plane = healthy();
    plane.kubectl(&["taint", "node", "only", "repair=true:NoSchedule"]);
    plane.kubectl(&["label", "node", "only", "disk-", "team=blue"]);
    replace_pod(&plane);
    let triggers = wait_for("the triggers", || {
        let outcome = plane.unpend("viewer").run(&["explain", "-o", "json"]);
        let report: Value = serde_json::from_str(&outcome.stdout).map_err(|_| outcome.stderr.clone())?;
        report["pods"][0]["triggers"].as_array().filter(|all| !all.is_empty()).cloned().ok_or(outcome.stdout)
    });
    let told = |own: &Value| json!([own["summary"].as_str().unwrap().split(';').next(), own["by"], own["role"]]);
    assert_eq!(
        triggers.iter().map(told).collect::<Value>(),
        json!([
            ["only was tainted repair=true:NoSchedule", "kubectl-taint", "joint-cause"],
            ["only lost the label disk=ssd", null, "joint-cause"],
        ])
    );
}

#[test]
#[ignore = "needs a control plane"]
fn the_dashboard_remembers_what_leaves_no_trace_and_shows_a_wait_as_resolved() {
    let plane = healthy();
    let unpend = plane.unpend("viewer");
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "No pod is stuck"], &[]);

    plane.kubectl(&["cordon", "only"]);
    replace_pod(&plane);
    dashboard.shows(&["Changed", "only was cordoned"], &[]);
    sleep(Duration::from_secs(2));
    plane.kubectl(&["uncordon", "only"]);
    dashboard.shows(&["Resolved", "shop/deploy/web: 1 pod placed after"], &[]);

    dashboard.press("7");
    dashboard.shows(&["was cordoned (by kubectl)", "after only was uncordoned", "1 node cordoned"], &[]);
    dashboard.press("S");
    let saved = wait_for("the snapshot", || {
        let mut files = std::fs::read_dir(unpend.path("")).unwrap().map(|entry| entry.unwrap().path());
        files.find(|path| path.to_string_lossy().ends_with(".json.gz")).ok_or_else(|| dashboard.screen())
    });
    let report = unpend.run(&["timeline", "-o", "json", "-f", saved.to_str().unwrap()]).json(0);
    assert_eq!(report["waits"][0]["endedBy"]["summary"], "only was uncordoned", "{report:#}");
}
