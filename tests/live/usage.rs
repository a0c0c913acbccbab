//! Requests and usage, beside kubectl's own figures.

use serde_json::json;

use crate::harness::{ControlPlane, LIVE, incident};

/// Makes the API server itself serve `metrics.k8s.io`, in metrics-server's units, for the objects of the incident.
pub fn serve_metrics(plane: &ControlPlane) {
    for (plural, kind, scope) in [("nodes", "NodeMetrics", "Cluster"), ("pods", "PodMetrics", "Namespaced")] {
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        plane.api.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{plural}.metrics.k8s.io"),
                "annotations": { "api-approved.kubernetes.io": "unapproved, for tests" },
            },
            "spec": {
                "group": "metrics.k8s.io",
                "scope": scope,
                "names": { "plural": plural, "kind": kind },
                "versions": [{ "name": "v1beta1", "served": true, "storage": true, "schema": schema }],
            },
        }));
    }
    let of_pod = json!([{ "name": "main", "usage": { "cpu": "77000000n", "memory": "777Mi" } }]);
    for (kind, metadata, field, usage) in [
        ("NodeMetrics", json!({ "name": "small" }), "usage", json!({ "cpu": "412345678n", "memory": "1300123Ki" })),
        ("NodeMetrics", json!({ "name": "reserved" }), "usage", json!({ "cpu": "1000001n", "memory": "512Mi" })),
        ("PodMetrics", json!({ "name": "cache", "namespace": "infra" }), "containers", of_pod),
    ] {
        plane.api.create(&json!({
            "apiVersion": "metrics.k8s.io/v1beta1",
            "kind": kind,
            "metadata": metadata,
            "timestamp": chrono::Utc::now(),
            "window": "20s",
            field: usage,
        }));
    }
}

/// Millicores or bytes, from kubectl's `950m` or `3136Mi`.
fn amount(text: &str) -> i64 {
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit {
        "m" => 1,
        "" => 1000,
        "Mi" => 1 << 20,
        "Gi" => 1 << 30,
        _ => panic!("an unexpected unit in {text}"),
    };
    digits.parse::<i64>().unwrap() * scale
}

/// The amount in a column of the last line that starts with this word.
fn cell(table: &str, row: &str, column: usize) -> i64 {
    let line = table.lines().rfind(|line| line.split_whitespace().next() == Some(row));
    amount(line.unwrap_or_else(|| panic!("no {row} in {table}")).split_whitespace().nth(column).unwrap())
}

#[test]
#[ignore = "needs a control plane"]
fn requested_and_used_match_kubectl() {
    let plane = incident();
    let unpend = plane.unpend("admin");
    let nodes = || unpend.run(&["nodes", "-o", "json"]).json(0)["nodes"].as_array().unwrap().clone();
    assert!(nodes().iter().all(|node| node["used"].is_null()));

    serve_metrics(&plane);
    let (nodes, top) = (nodes(), plane.kubectl(&["top", "node"]));
    assert_eq!(nodes.len(), 2);
    for node in nodes {
        let name = node["name"].as_str().unwrap();
        let description = plane.kubectl(&["describe", "node", name]);
        for resource in ["cpu", "memory"] {
            let requested = node["requested"][resource].as_i64().unwrap_or(0);
            assert_eq!(requested, cell(&description, resource, 1), "{resource} of {name}");
        }
        assert_eq!(node["used"]["cpu"], cell(&top, name, 1), "{top}");
        assert_eq!(node["used"]["memory"].as_i64().unwrap() >> 20, cell(&top, name, 3) >> 20, "{top}");
    }

    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);
    dashboard.press("2");
    dashboard.shows(&["small", "reserved"], &["WAITING"]);
    dashboard.press("/small\r");
    dashboard.shows(&["small"], &["reserved"]);
    dashboard.press("\r");
    dashboard.shows(&["cache", "0.8Gi"], &[]);
    let patch = json!({ "containers": [{ "name": "main", "usage": { "cpu": "1m", "memory": "888Mi" } }] });
    plane.api.patch("/apis/metrics.k8s.io/v1beta1/namespaces/infra/pods/cache", &patch);
    dashboard.shows(&["cache", "0.9Gi"], &[]);
}
