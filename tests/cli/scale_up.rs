//! Autoscalers, on recordings of the real ones: `expected.json` has what each did about the waiting pods of one cluster.

use std::collections::BTreeMap;
use std::fs;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, fixture, items, text, unpend, unpend_with_input};

const CATALOGUE: [&str; 2] = ["--instance-types", "scale-up/catalogue.json"];

/// Replicas are interchangeable, so both are sorted.
#[derive(Debug, PartialEq, Deserialize)]
struct Answer {
    /// Each pod's outcome, and for a refusal each pool's reason.
    pods: Vec<String>,
    /// Each new node's pool and zones.
    nodes: Vec<String>,
}

fn recordings() -> BTreeMap<String, Answer> {
    serde_json::from_slice(&fs::read(fixture("scale-up/expected.json")).unwrap()).unwrap()
}

fn on(case: &str, arguments: &[&str]) -> Run {
    unpend(&[arguments, &["-f", &format!("scale-up/{case}.json.gz")]].concat())
}

fn explain(case: &str, flags: &[&str]) -> Value {
    on(case, &[&["explain", "-A", "-o", "json"], flags].concat()).json()
}

fn prospects(report: &Value) -> impl Iterator<Item = &Value> {
    items(&report["pods"]).map(|pod| &pod["scaleUp"]).filter(|prospect| !prospect.is_null())
}

fn answer(report: &Value) -> Answer {
    let pod = |prospect: &Value| {
        let pools = items(&prospect["pools"]).map(|pool| format!("{}={}", text(&pool["name"]), text(&pool["reason"])));
        [text(&prospect["outcome"]).to_owned()].into_iter().chain(pools.sorted()).join(" ")
    };
    let node =
        |node: &Value| [text(&node["pool"])].into_iter().chain(items(&node["zones"]).map(text).sorted()).join(" ");
    Answer {
        pods: prospects(report).map(pod).sorted().collect(),
        nodes: items(&report["newNodes"]).map(node).sorted().collect(),
    }
}

#[test]
fn outcomes_reasons_and_new_nodes_agree_with_the_real_autoscalers() {
    for (case, expected) in recordings() {
        assert_eq!(answer(&explain(&case, &CATALOGUE)), expected, "{case}");
    }
}

#[test]
fn without_instance_types_an_answer_is_right_or_says_that_it_is_not_certain() {
    let outcomes = |answer: &Answer| answer.pods.iter().filter_map(|pod| pod.split(' ').next()).join(" ");
    let mut certain = 0;
    for (case, expected) in recordings() {
        let report = explain(&case, &[]);
        if prospects(&report).all(|prospect| prospect["certain"] == true) {
            assert_eq!(outcomes(&answer(&report)), outcomes(&expected), "{case}");
            certain += 1;
        }
    }
    assert!(certain >= 20, "only {certain} are certain");
}

#[test]
fn causes_and_first_fixes() {
    let describe = |case: &String| {
        let report = explain(case, &CATALOGUE);
        let pod = items(&report["pods"]).max_by_key(|pod| pod["stuck"] == true).unwrap();
        let fix = &pod["fixes"][0];
        let lines = [&pod["scaleUp"]["summary"], &fix["summary"]].into_iter().chain(items(&fix["commands"]));
        let lines = lines.map(text).filter(|line| !line.is_empty());
        format!("{case}: {}\n    {}", text(&pod["code"]), lines.format("\n    "))
    };
    insta::assert_snapshot!(recordings().keys().filter(|case| !case.contains("random")).map(describe).join("\n"));
}

#[test]
fn a_pod_whose_node_is_on_its_way_is_not_stuck_and_gets_no_fix() {
    for case in
        ["karpenter-plain-launch", "karpenter-plain-launch.later", "ca-plain-scale-up.later", "ca-node-starting"]
    {
        let run = on(case, &["explain", "-A", "-o", "json"]);
        assert_eq!((run.code, items(&run.json()["pods"]).count() > 1), (0, true), "{case}");
        for pod in items(&run.json()["pods"]) {
            assert_eq!(
                [&pod["code"], &pod["stuck"], &pod["fixes"]],
                [&json!("node-coming"), &json!(false), &json!([])]
            );
        }
    }
    let nodes = on("karpenter-plain-launch.later", &["nodes"]).stdout;
    assert!(nodes.contains("12/1000 cpu  1 node in flight: default-q6cl4 booting"), "{nodes}");
}

#[test]
fn a_snapshot_keeps_the_answers_and_so_does_a_redacted_one() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("saved.json.gz");
    let path = path.to_str().unwrap();
    let nameless = |report: &Value| {
        let one = |pod: &Value| {
            let reasons = items(&pod["scaleUp"]["pools"]).map(|pool| text(&pool["reason"])).sorted().join(" ");
            format!("{} {} {reasons}", pod["code"], pod["scaleUp"]["outcome"])
        };
        items(&report["pods"]).map(one).sorted().collect_vec()
    };
    let mut certain = 0;
    for case in recordings().keys() {
        let saved = |flags: &[&str]| {
            assert_eq!(on(case, &[&["snapshot", path], flags].concat()).code, 0);
            unpend(&["explain", "-A", "-o", "json", "-f", path]).json()
        };
        let original = explain(case, &[]);
        assert_eq!(saved(&[])["pods"], original["pods"], "{case}");
        // Estimates go by the names of instance types, which are redacted.
        if prospects(&original).all(|prospect| prospect["certain"] == true) {
            assert_eq!(nameless(&saved(&["--redact"])), nameless(&original), "{case}");
            certain += 1;
        }
    }
    assert!(certain > 0);
}

fn what_if(case: &str, steps: &[&str]) -> Run {
    on(case, &[&["whatif"], steps, &CATALOGUE].concat())
}

#[test]
fn the_raise_in_a_fix_is_the_least_that_works() {
    let cases = [
        ("karpenter-limits-reached", "pool default limit cpu=", 20),
        ("karpenter-limits-remainder", "pool default limit cpu=", 24),
        ("ca-max-size", "pool eks-general-4ec5a1f2 limit nodes=", 4),
    ];
    for (case, step, least) in cases {
        assert_eq!(explain(case, &CATALOGUE)["pods"][0]["fixes"][0]["steps"], json!([format!("{step}{least}")]));
        assert_eq!([least - 1, least].map(|limit| what_if(case, &[&format!("{step}{limit}")]).code), [1, 0], "{case}");
    }
}

#[test]
fn a_what_if_counts_on_new_nodes_and_says_so_unless_the_autoscaler_is_off() {
    let case = "karpenter-plain-launch";
    let elastic = what_if(case, &["scale shop/deploy/web 30"]);
    assert_eq!(elastic.code, 0, "{}", elastic.stdout);
    assert!(elastic.stdout.contains("from NodePool default") && elastic.stdout.contains("counts on the autoscaler"));
    for brake in ["autoscaler off", "pool default limit cpu=4", "pool default taint dedicated=db:NoSchedule"] {
        assert_eq!(what_if(case, &[brake, "scale shop/deploy/web 30"]).code, 1, "{brake}");
    }
    assert!(what_if(case, &["pool defualt limit cpu=4"]).error().contains("default"));
}

#[test]
fn a_full_cluster_is_no_list_of_risks_while_its_pool_can_grow() {
    let node = |name: &str| {
        let labels = json!({
            "karpenter.sh/nodepool": "general", "karpenter.sh/initialized": "true", "karpenter.sh/registered": "true",
            "node.kubernetes.io/instance-type": "m6i.large", "kubernetes.io/hostname": name,
        });
        let size = json!({ "cpu": "2", "memory": "8Gi", "pods": "29" });
        let status = json!({ "capacity": size, "allocatable": size });
        json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "labels": labels }, "status": status })
    };
    let pod = |node: &str| {
        let owner = json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": true });
        json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": { "name": format!("web-{node}"), "namespace": "shop", "ownerReferences": [owner] },
            "spec": { "nodeName": node, "containers": [{ "name": "app", "resources": { "requests": { "cpu": "1500m" } } }] },
            "status": { "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] },
        })
    };
    let risks = |limit: &str| {
        let mut pool = node_pool("karpenter.k8s.aws", "general", &json!([]));
        pool["spec"]["limits"] = json!({ "cpu": limit });
        let input = [pool, node("a"), node("b"), pod("a"), pod("b")].iter().join("\n");
        let report = unpend_with_input(&["risks", "-o", "json", "-f", "-"], input.as_bytes()).json();
        (items(&report["risks"]).count(), report["elastic"].as_u64().unwrap())
    };
    assert_eq!([risks("100"), risks("1")], [(0, 2), (2, 0)]);
}

fn node_pool(group: &str, name: &str, requirements: &Value) -> Value {
    json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": name },
        "spec": { "template": { "spec": { "requirements": requirements, "nodeClassRef": { "group": group } } } },
        "status": { "conditions": [{ "type": "Ready", "status": "True" }] },
    })
}

/// What is said of each pod of `managed.yaml` beside `autoscaler`, which is never certain of a node.
fn words_under(autoscaler: &Value, flags: &[&str]) -> String {
    let arguments = [&["explain", "-A", "-o", "json", "-f", "scale-up/managed.yaml", "-f", "-"], flags].concat();
    let report = unpend_with_input(&arguments, autoscaler.to_string().as_bytes()).json();
    let describe = |pod: &Value| {
        assert!(pod["scaleUp"]["certain"] == false || pod["scaleUp"]["outcome"] == "refused", "{pod:#}");
        let fix = &pod["fixes"][0];
        // Making a bare pod anew is long, and tested elsewhere.
        let commands = items(&fix["commands"]).filter(|command| !text(command).contains("kubectl"));
        let lines = [&pod["scaleUp"]["summary"], &fix["summary"]].into_iter().chain(commands);
        format!("{}: {}", text(&pod["name"]), lines.map(text).filter(|line| !line.is_empty()).format("\n    "))
    };
    items(&report["pods"]).map(describe).sorted().join("\n")
}

#[test]
fn hosted_autoscalers_get_their_own_words_and_no_false_certainty() {
    let only = |key: &str, values: &[&str]| json!([{ "key": key, "operator": "In", "values": values }]);
    let auto_mode = node_pool(
        "eks.amazonaws.com",
        "general-purpose",
        &only("eks.amazonaws.com/instance-category", &["c", "m", "r"]),
    );
    let azure = node_pool("karpenter.azure.com", "default", &only("karpenter.azure.com/sku-family", &["D"]));
    let status = "time: 2026-03-02 08:02:00 +0000 UTC
clusterWide: {health: {status: Healthy}}
nodeGroups:
- name: projects/shop/zones/z-b/instanceGroups/gke-shop-web-1f-grp
  health: {status: Healthy, cloudProviderTarget: 1, maxSize: 1, nodeCounts: {registered: {total: 1, ready: 1}}}";
    let google = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": { "status": status },
        "metadata": { "name": "cluster-autoscaler-status", "namespace": "kube-system" },
    });
    insta::assert_snapshot!([auto_mode, azure, google].map(|own| words_under(&own, &[])).join("\n\n"));
}

#[test]
fn instance_types_are_read_as_ec2_describes_them() {
    let pool = node_pool("karpenter.k8s.aws", "default", &json!([]));
    insta::assert_snapshot!(words_under(&pool, &["--instance-types", "scale-up/ec2.json"]));
}

#[test]
fn a_bad_list_of_instance_types_is_refused_with_its_cause() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("types.json");
    let one = json!({ "name": "small", "cpu": 2, "memory": "4Gi", "pods": 10 });
    let ec2 =
        json!({ "InstanceType": "m6i.large", "VCpuInfo": { "DefaultVCpus": 2 }, "MemoryInfo": { "SizeInMiB": 8192 } });
    for (content, cause) in [
        (json!({ "items": [] }), "expected a catalogue"),
        (json!({ "instanceTypes": [] }), "no instance types"),
        (json!({ "instanceTypes": [one, one] }), "small twice"),
        (json!({ "instanceTypes": [{ "name": "small", "cpu": "two" }] }), "instanceTypes[0].cpu"),
        (json!({ "instanceTypes": vec![0; 10_001] }), "up to 10000"),
        (json!({ "InstanceTypes": [ec2], "NextToken": "abc" }), "only the first page"),
    ] {
        fs::write(&path, content.to_string()).unwrap();
        let run = on("karpenter-arch", &["explain", "--instance-types", path.to_str().unwrap()]);
        assert!(run.error().contains(cause) && run.error().contains("types.json"), "{}", run.stderr);
    }
}
