//! `unpend check`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::small_cluster::{SmallCluster, deployment, object, pod_spec};
use crate::support::{Run, items, text, unpend, unpend_with_input};

const CHART: &str = "\
---
# Source: api/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: api}
---
# Source: api/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: api
          resources:
            requests:
              cpu: 500m  # measured in March
";

/// With 3 cores free on each node, and a pod that is stuck already.
fn shop() -> SmallCluster {
    SmallCluster::of("a1 b1").running("web", &pod_spec("1"), &["a1", "b1"]).running("old", &pod_spec("9"), &[""])
}

fn check(cluster: &SmallCluster, manifests: &str, format: &str) -> Run {
    cluster.run_with_input(&["check", "-", "-n", "shop", "-o", format], manifests)
}

/// The exit code, and the first workload.
fn verdict(cluster: &SmallCluster, manifest: &Value) -> (i32, Value) {
    let run = check(cluster, &manifest.to_string(), "json");
    (run.code, run.json()["workloads"][0].take())
}

fn patched(text: &str, diff: &Value) -> String {
    let side = |sign: char| items(diff).skip(2).filter_map(|line| line.as_str()?.strip_prefix(sign)).join("\n");
    assert!(text.contains(&side('-')) && side('-') != side('+'), "{diff:#}");
    text.replace(&side('-'), &side('+'))
}

#[test]
fn it_fails_only_for_what_the_change_causes() {
    assert_eq!((shop().run("explain").code, check(&shop(), CHART, "text").code), (1, 0));
    let (code, same) = verdict(&shop(), &deployment("old", 1, &pod_spec("9")));
    assert_eq!((code, &same["outcome"], &same["asBefore"]), (0, &json!("stuck"), &json!(true)));
    assert_eq!(verdict(&shop(), &deployment("old", 2, &pod_spec("9"))).0, 1);
    assert_eq!(verdict(&shop(), &deployment("old", 1, &pod_spec("8"))).0, 1);
}

#[test]
fn the_report_gives_the_place_the_cause_and_a_diff() {
    let manifests = CHART.replace("500m", "500");
    insta::assert_snapshot!(["text", "markdown"].map(|format| check(&shop(), &manifests, format).stdout).join("\n"));
}

#[test]
fn the_first_fix_is_a_diff_that_makes_the_check_pass() {
    let hard = json!({ "hard": { "requests.cpu": "13" } });
    let mut quota = object("v1", "ResourceQuota", "team", &hard);
    quota["status"] = json!({ "hard": hard["hard"], "used": { "requests.cpu": "11" } });
    for (cluster, from, to, outcome) in [
        (shop(), "500m", "500", "stuck"),
        (shop(), "500m", "3500m", "stuck"),
        (shop(), "500m", "100", "stuck"),
        (shop(), "      containers:", "      nodeSelector: {kubernetes.io/hostname: a2}\n      containers:", "stuck"),
        (shop().with(quota), "500m", "2", "refused"),
    ] {
        let manifests = CHART.replace(from, to);
        let workload = check(&cluster, &manifests, "json").json()["workloads"][0].take();
        assert_eq!((&workload["outcome"], &workload["line"]), (&json!(outcome), &json!(8)), "{to}");
        let mended = patched(&manifests, &workload["fixes"][0]["diff"]);
        assert!(mended.contains("# measured in March") && check(&cluster, &mended, "text").code == 0, "{mended}");
    }
}

#[test]
fn a_rollout_without_room_for_its_surge_stalls() {
    let full = SmallCluster::of("a1 b1").running("web", &pod_spec("3"), &["a1", "b1"]);
    let mut change = deployment("web", 2, &pod_spec("2900m"));
    let (code, workload) = verdict(&full, &change);
    assert_eq!((code, &workload["outcome"]), (1, &json!("stalls")));
    assert!(workload["fixes"][0]["diff"].to_string().contains("maxUnavailable"), "{workload:#}");
    change["spec"]["strategy"] = json!({ "rollingUpdate": { "maxUnavailable": 1 } });
    assert_eq!(verdict(&full, &change).0, 0);
}

#[test]
fn a_workload_that_runs_by_preempting_others_harms_them() {
    let class = json!({ "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": { "name": "top" }, "value": 9 });
    let mut spec = pod_spec("4");
    spec["priorityClassName"] = "top".into();
    let run = check(&shop().with(class), &deployment("api", 2, &spec).to_string(), "json");
    let report = run.json();
    assert_eq!((run.code, &report["workloads"][0]["outcome"]), (1, &json!("runs")));
    assert_eq!(items(&report["harms"]).map(|own| text(&own["name"])).collect_vec(), ["web"]);
}

#[test]
fn a_sidecar_that_the_namespace_injects_is_counted() {
    let mut meshed = shop();
    for pod in meshed.pods() {
        let proxy = json!({ "name": "istio-proxy", "image": "proxy", "resources": { "requests": { "cpu": "100m" } } });
        pod["spec"]["containers"].as_array_mut().unwrap().push(proxy);
    }
    let mut change = deployment("api", 1, &pod_spec("2900m"));
    let (code, workload) = verdict(&meshed, &change);
    assert_eq!((code, &workload["sidecars"]), (1, &json!(["istio-proxy"])));
    change["spec"]["template"]["metadata"]["labels"]["sidecar.istio.io/inject"] = "false".into();
    assert_eq!(verdict(&meshed, &change).0, 0);
}

#[test]
fn every_kind_with_a_pod_template_is_judged() {
    for (cpu, code) in [("100m", 0), ("5", 1)] {
        let spec = deployment("api", 1, &pod_spec(cpu))["spec"].take();
        for manifest in [
            object("v1", "Pod", "api", &pod_spec(cpu)),
            object("apps/v1", "StatefulSet", "api", &spec),
            object("apps/v1", "DaemonSet", "api", &spec),
            object("apps/v1", "ReplicaSet", "api", &spec),
            object("batch/v1", "Job", "api", &json!({ "template": spec["template"] })),
            object(
                "batch/v1",
                "CronJob",
                "api",
                &json!({ "jobTemplate": { "spec": { "template": spec["template"] } } }),
            ),
            object("argoproj.io/v1alpha1", "Rollout", "api", &spec),
            object("apps.kruise.io/v1alpha1", "CloneSet", "api", &spec),
            object("example.com/v1", "Fleet", "api", &json!({ "groups": [{ "template": spec["template"] }] })),
        ] {
            let (own, workload) = verdict(&shop(), &manifest);
            assert_eq!((own, &workload["kind"]), (code, &manifest["kind"]), "{workload:#}");
        }
    }
}

#[test]
fn a_malformed_manifest_gets_its_line_and_field() {
    let custom = CHART.replace("apps/v1", "apps.kruise.io/v1alpha1").replace("Deployment", "CloneSet");
    for chart in [CHART, &custom] {
        for (from, to, line, field) in [
            ("500m", "half", 25, "spec.template.spec.containers[0].resources.requests.cpu"),
            ("replicas: 2", "replicas: two", 13, "spec.replicas"),
            ("requests:", "request:", 24, "containers[0].resources.request"),
            ("            requests:", "          requests:", 24, "containers[0].requests"),
            ("      containers:", "      tolerations: all\n      containers:", 20, "spec.template.spec.tolerations"),
        ] {
            let run = unpend_with_input(&["check", "-", "--demo"], chart.replace(from, to).as_bytes());
            let error = run.error();
            assert!(error.contains(&format!("standard input, line {line}:")) && error.contains(field), "{error}");
        }
    }
    assert!(unpend(&["check", "-", "--demo"]).error().contains("holds no manifest"));
    assert!(unpend(&["check", "-", "-f", "-"]).error().contains("not both"));
}
