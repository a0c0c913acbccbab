//! Reports on a healthy control plane.

use serde_json::json;

use crate::harness::{ControlPlane, incident, manifests, wait_for};

#[test]
#[ignore = "needs a control plane"]
fn explain_agrees_with_the_scheduler_and_exits_0_after_the_fix() {
    let plane = incident();
    let (unpend, theirs) = (plane.unpend("admin"), plane.scheduler_message("shop", "checkout"));

    let report = unpend.explain_stuck(&["--nodes"]);
    let server = plane.api.get("/version")["gitVersion"].to_string();
    assert!(server.contains(report["kubernetesVersion"].as_str().unwrap()), "{server}: {report:#}");
    let [pod] = report["pods"].as_array().unwrap().as_slice() else { panic!("{report:#}") };
    assert_eq!([&pod["name"], &pod["verdict"], &pod["scheduler"]["check"]], ["checkout", "unschedulable", "agrees"]);
    assert!(theirs.starts_with(pod["message"].as_str().unwrap()), "{theirs}: {pod:#}");
    assert_eq!(pod["uncertain"], json!([]));
    assert_eq!(unpend.run(&["explain", "-n", "infra"]).code, Some(0));
    unpend.run(&["explain", "no-such-pod"]).assert_error(&["no-such-pod"]);

    plane.kubectl(&["taint", "node", "reserved", "dedicated-"]);
    let path = "/api/v1/namespaces/shop/pods/checkout";
    wait_for("the pod to be placed", || plane.api.get(path)["spec"].get("nodeName").cloned().ok_or_else(String::new));
    plane.api.patch(&format!("{path}/status"), &json!({ "status": { "phase": "Running" } }));
    let outcome = wait_for("exit 0", || {
        let outcome = unpend.run(&["explain", "-o", "json"]);
        if outcome.code == Some(1) { Err(outcome.stdout) } else { Ok(outcome) }
    });
    assert_eq!(outcome.json(0)["pods"], json!([]));
}

#[test]
#[ignore = "needs a control plane"]
fn pods_that_a_quota_keeps_from_being_created_are_reported() {
    let mut plane = ControlPlane::start();
    plane.api.load(&manifests(
        "
apiVersion: v1
kind: ResourceQuota
metadata: {name: no-pods, namespace: shop}
spec: {hard: {pods: '0'}}
status: {hard: {pods: '0'}, used: {pods: '0'}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}
",
    ));
    plane.start_controllers("deployment,replicaset", &[]);
    wait_for("the controller to give up", || {
        let sets = plane.api.get("/apis/apps/v1/replicasets?resourceVersion=0").to_string();
        if sets.contains("ReplicaFailure") { Ok(()) } else { Err(sets) }
    });

    let report = plane.unpend("admin").explain_stuck(&[]);
    assert_eq!(report["uncreated"][0]["missing"], 3, "{report:#}");
    assert!(report["uncreated"][0]["cause"].as_str().unwrap().contains("no-pods"), "{report:#}");
}
