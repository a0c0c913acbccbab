//! `unpend waste`, and the fixes that use what it finds.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::small_cluster::{SmallCluster, object, pod_spec};
use crate::support::{items, text, unpend};

fn measured(mut cluster: SmallCluster) -> SmallCluster {
    let usage = |pod: &mut Value| {
        pod["spec"]["nodeName"].as_str()?;
        let cpu = if pod["metadata"]["labels"]["app"] == "search" { "200m" } else { "950m" };
        let mut metrics = object("metrics.k8s.io/v1beta1", "PodMetrics", text(&pod["metadata"]["name"]), &Value::Null);
        metrics["containers"] = json!([{ "name": "app", "usage": { "cpu": cpu } }]);
        Some(metrics)
    };
    let all = cluster.pods().filter_map(usage).collect_vec();
    all.into_iter().fold(cluster, SmallCluster::with)
}

fn shop() -> SmallCluster {
    let nodes = ["a1", "a2", "a3"];
    SmallCluster::of("a1 a2 a3").running("web", &pod_spec("1"), &nodes).running("search", &pod_spec("3"), &nodes)
}

#[test]
fn the_report_as_text() {
    let reports = ["workload", "namespace"].map(|by| unpend(&["waste", "--demo", "--by", by]).stdout);
    insta::assert_snapshot!(reports.join("\n"));
}

#[test]
fn the_idlest_comes_first_with_a_request_that_saves_nodes() {
    let report = measured(shop()).run("waste -o json").json();
    let row = |own: &Value| json!([own["name"], own["idle"]["cpu"], own["cuts"][0]["suggested"]]);
    assert_eq!(items(&report["rows"]).map(row).collect::<Value>(), json!([["search", 8400, 300], ["web", 150, null]]));
    assert_eq!((&report["nodesSaved"], &report["nodesSavedAsIs"]), (&json!(2), &json!(0)));
}

#[test]
fn a_recommendation_beats_the_sample() {
    let target = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "search" });
    let spec = json!({ "targetRef": target, "updatePolicy": { "updateMode": "Off" } });
    let mut vpa = object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "search", &spec);
    let recommendation = json!({ "containerName": "app", "target": { "cpu": "1200m" } });
    vpa["status"] = json!({ "recommendation": { "containerRecommendations": [recommendation] } });
    let report = measured(shop()).with(vpa).run("waste -o json").json();
    let row = &report["rows"][0];
    assert_eq!(json!([row["basis"], row["cuts"][0]["suggested"], report["nodesSaved"]]), json!(["vpa", 1200, 1]));
}

#[test]
fn without_usage_it_says_so() {
    assert!(shop().run("waste").error().contains("metrics.k8s.io"));
}

#[test]
fn a_stuck_pod_is_offered_what_a_neighbour_leaves_idle() {
    let cluster =
        SmallCluster::of("a1").running("search", &pod_spec("3"), &["a1"]).running("api", &pod_spec("2"), &[""]);
    let report = measured(cluster).run("explain -o json").json();
    let summaries = items(&report["pods"][0]["fixes"]).map(|fix| text(&fix["summary"])).collect_vec();
    assert!(summaries.iter().any(|own| own.contains("search") && own.contains("doesn't use")), "{summaries:#?}");
}
