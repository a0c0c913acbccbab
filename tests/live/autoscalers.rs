//! Autoscalers' objects on a real API server, which gets their kinds only after unpend has started.

use serde_json::{Value, json};

use crate::harness::{ControlPlane, LIVE, incident, wait_for};

fn install_karpenter(plane: &ControlPlane) {
    plane.install_global_kind("karpenter.sh/v1", "NodePool", "nodepools");
    plane.install_global_kind("karpenter.sh/v1", "NodeClaim", "nodeclaims");
    plane.install_global_kind("karpenter.k8s.aws/v1", "EC2NodeClass", "ec2nodeclasses");
    plane.api.create(&json!({
        "apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": { "name": "default" },
        "status": { "subnets": [{ "zone": "zone-x" }] },
    }));
    let class = json!({ "group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default" });
    plane.api.create(&json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": "general" },
        "spec": { "limits": { "cpu": "0" }, "template": { "spec": { "nodeClassRef": class, "requirements": [] } } },
        "status": { "conditions": [{ "type": "Ready", "status": "True" }] },
    }));
}

#[test]
#[ignore = "needs a control plane"]
fn pools_that_arrive_later_are_read_and_the_printed_raise_brings_a_node() {
    let plane = incident();
    plane.bind_role(&ControlPlane::shipped_role());
    let unpend = plane.unpend("viewer");
    assert_eq!(unpend.explain_stuck(&[])["pods"][0]["scaleUp"], Value::Null);
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &["New node"]);

    install_karpenter(&plane);
    dashboard.shows(&["NodePool general is at its", "raise the cpu limit from 0"], &[]);

    let report = unpend.explain_stuck(&[]);
    assert_eq!(report["pods"][0]["code"], "pool-limit", "{report:#}");
    let command = report["pods"][0]["fixes"][0]["commands"][0].as_str().unwrap();
    let admin = format!(
        "kubectl --kubeconfig {} patch{}",
        plane.admin_kubeconfig().display(),
        command.split_once(" patch").unwrap().1
    );
    assert!(plane.shell(&admin).status().unwrap().success(), "{admin}");
    dashboard.shows(&["0 stuck · 1 on its way", "in zone-x"], &[]);

    let size = json!({ "cpu": "64", "memory": "256Gi", "pods": "50" });
    plane.api.create(&json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodeClaim",
        "metadata": { "name": "general-x7k2p", "labels": { "karpenter.sh/nodepool": "general" } },
        "status": { "providerID": "cloud://1", "capacity": size, "allocatable": size },
    }));
    dashboard.shows(&["general-x7k2p of NodePool general"], &[]);
    let report = unpend.run(&["explain", "-A", "-o", "json"]).json(0);
    assert_eq!(report["pods"][0]["scaleUp"]["outcome"], "waits", "{report:#}");
}

#[test]
#[ignore = "needs a control plane"]
fn the_status_is_read_by_name_and_what_is_forbidden_makes_the_answer_uncertain() {
    let plane = incident();
    let now = chrono::Utc::now().format("%F %T");
    let status = format!("time: {now} +0000 UTC\nclusterWide: {{health: {{status: Unhealthy}}}}");
    plane.api.create(&json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": { "status": status },
        "metadata": { "name": "cluster-autoscaler-status", "namespace": "kube-system" },
    }));
    let mut role = ControlPlane::shipped_role();
    role["rules"].as_array_mut().unwrap().retain(|rule| rule["apiGroups"] != json!(["karpenter.sh"]));
    plane.bind_role(&role);
    let unpend = plane.unpend("viewer");
    let pod = || unpend.explain_stuck(&[])["pods"][0].take();
    assert_eq!((&pod()["code"], &pod()["scaleUp"]["certain"]), (&json!("autoscaler-paused"), &json!(true)));
    let mut requests = plane.audit_log().into_iter().filter(|entry| entry["objectRef"]["resource"] == "configmaps");
    assert!(requests.all(|entry| entry["verb"] == "get"));

    plane.api.delete("/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status");
    install_karpenter(&plane);
    plane.kubectl(&["label", "node", "small", "karpenter.sh/nodepool=general"]);
    let prospect = wait_for("the pools to be missed", || {
        Some(pod()["scaleUp"].take()).filter(|prospect| !prospect.is_null()).ok_or_else(String::new)
    });
    assert_eq!(
        (&prospect["certain"], &prospect["uncertain"]),
        (&json!(false), &json!(["its NodePools may not be read"]))
    );
}
