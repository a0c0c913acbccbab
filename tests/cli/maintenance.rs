//! `unpend plan`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::small_cluster::{SmallCluster, ZONE, object, pod, pod_spec};
use crate::support::{items, text, unpend};

fn spread(cpu: &str, when: &str) -> Value {
    let mut spec = pod_spec(cpu);
    let selector = json!({ "matchLabels": { "app": "web" } });
    spec["topologySpreadConstraints"] =
        json!([{ "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": when, "labelSelector": selector }]);
    spec
}

fn surge(plan: &Value) -> Vec<(&str, u64)> {
    items(&plan["surge"]).map(|own| (text(&own["zone"]), own["nodes"].as_u64().unwrap())).collect()
}

#[test]
fn the_plans_as_text() {
    let commands = [&["plan", "drain", "gen-c1", "gen-c2", "gen-b1"][..], &["plan", "rebalance"]];
    insta::assert_snapshot!(commands.map(|own| unpend(&[own, &["--demo"]].concat()).stdout).join("\n"));
}

#[test]
fn a_drain_names_every_blocker_at_once() {
    let mut on_disk = pod_spec("100m");
    on_disk["volumes"] = json!([{ "name": "data", "persistentVolumeClaim": { "claimName": "data" } }]);
    let term = json!({ "matchExpressions": [{ "key": "kubernetes.io/hostname", "operator": "In", "values": ["b1"] }] });
    let volume =
        json!({ "local": { "path": "/data" }, "nodeAffinity": { "required": { "nodeSelectorTerms": [term] } } });
    let mut claim = object("v1", "PersistentVolumeClaim", "data", &json!({ "volumeName": "disk" }));
    claim["metadata"]["annotations"] = json!({ "pv.kubernetes.io/bind-completed": "yes" });
    let mut cluster = SmallCluster::of("a1 b1 c1")
        .running("only", &pod_spec("100m"), &["a1"])
        .budget("only", 1)
        .running("store", &on_disk, &["b1"])
        .with(claim)
        .with(json!({ "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": "disk" }, "spec": volume }))
        .running("batch", &pod_spec("100m"), &["c1"])
        .with(pod("shell", "shell", "c1", &pod_spec("100m")));
    for pod in cluster.pods().filter(|pod| pod["metadata"]["name"] == "batch-1-0") {
        pod["metadata"]["annotations"] = json!({ "karpenter.sh/do-not-disrupt": "true" });
    }
    let run = cluster.run("plan drain pool main -o json");
    let plan = run.json();
    let blockers = items(&plan["blockers"]).map(|own| [&own["kind"], &own["workload"], &own["nodes"][0]].map(text));
    assert_eq!(
        blockers.collect_vec(),
        [
            ["bare-pod", "shop/pod/shell", "c1"],
            ["budget", "shop/deploy/only", "a1"],
            ["do-not-disrupt", "shop/deploy/batch", "c1"],
            ["local-volume", "shop/deploy/store", "b1"],
        ]
    );
    assert_eq!((run.code, &plan["blockers"][1]["replicas"]), (1, &json!(2)));
}

#[test]
fn as_many_go_at_once_as_the_room_allows_and_more_take_a_surge() {
    let cluster = SmallCluster::of("a1 a2 b1 b2 c1 c2").running("web", &pod_spec("3"), &["a1", "a2", "b1", "b2"]);
    let plan = cluster.run("plan drain pool main -o json").json();
    assert_eq!((&plan["atOnce"], surge(&plan), items(&plan["order"]).count()), (&json!(2), vec![], 6));
    let hurried = cluster.run("plan drain a1 a2 b1 --at-once 3 -o json").json();
    assert_eq!(surge(&hurried).iter().map(|(_, nodes)| nodes).sum::<u64>(), 1);
    let gone = cluster.run("plan drain -l topology.kubernetes.io/zone!=c --for-good -o json").json();
    assert_eq!(surge(&gone), [("a", 1), ("b", 1)]);
}

#[test]
fn the_surge_is_in_the_zone_that_a_pod_is_tied_to() {
    let mut spec = pod_spec("3");
    spec["nodeSelector"] = json!({ ZONE: "b" });
    let run = SmallCluster::of("a1 b1").running("web", &spec, &["b1"]).run("plan drain pool main -o json");
    assert_eq!((run.code, surge(&run.json())), (0, vec![("b", 1)]));
}

#[test]
fn a_selection_of_no_nodes_is_an_error() {
    let cluster = SmallCluster::of("a1");
    assert!(cluster.run("plan drain pool mian").error().contains(r#"did you mean "main""#));
    assert!(cluster.run("plan drain -l size=huge").error().contains("size=huge"));
}

#[test]
fn a_rebalance_takes_the_fewest_evictions() {
    for when in ["DoNotSchedule", "ScheduleAnyway"] {
        for (nodes, evictions) in [("a1 a1 a1 b1 b1 b1", 2), ("a1 a1 a1 a1 a1 a1 b1", 3), ("a1 a1 b1 c1", 0)] {
            let pods = nodes.split(' ').collect_vec();
            let run =
                SmallCluster::of("a1 b1 c1").running("web", &spread("100m", when), &pods).run("plan rebalance -o json");
            assert_eq!((run.code, items(&run.json()["moves"]).count()), (0, evictions), "{when} {nodes}");
        }
    }
}

#[test]
fn a_rebalance_evicts_nothing_past_a_budget_or_without_room() {
    let skewed = || SmallCluster::of("a1 b1 c1").running("web", &spread("1", "DoNotSchedule"), &["a1", "a1", "b1"]);
    for (cluster, why) in
        [(skewed().budget("web", 3), "PDB"), (skewed().running("big", &pod_spec("4"), &["c1"]), "no room")]
    {
        let run = cluster.run("plan rebalance deploy/web -o json");
        let plan = run.json();
        assert_eq!((run.code, &plan["commands"]), (1, &json!([])));
        assert!(text(&plan["workloads"][0]["staysSkewed"]).contains(why), "{plan:#}");
    }
}

#[test]
fn steps_take_pools_and_selectors() {
    let cluster = SmallCluster::of("a1 a2 b1").running("web", &pod_spec("1"), &["a1", "a2"]);
    for (step, moved, stuck) in
        [("drain -l topology.kubernetes.io/zone=a", 2, 0), ("drain a1 a2", 2, 0), ("drain pool main", 0, 2)]
    {
        let summary = cluster.run_with_input(&["whatif", step, "-o", "json"], "").json()["summary"].take();
        assert_eq!([&summary["moved"], &summary["newlyStuck"]].map(|own| items(own).count()), [moved, stuck], "{step}");
    }
}
