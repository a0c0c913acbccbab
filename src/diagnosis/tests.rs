//! Incidents beyond those of the field, whose pods the simulation makes first.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::cluster::{Change, Cluster};
use crate::engine::Profiles;
use crate::fixes::remedies::ChangeStrategy;
use crate::fixes::{Advice, Fix, Thoroughness};
use crate::model::{Kind, Object};
use crate::simulation::CancelToken;
use crate::simulation::tests::{asking, budget, deployment, namespaced, node, nodes, object, run, settled, workload};
use crate::source::files::read_manifests;

fn advice(cluster: &Cluster) -> Advice {
    advise(
        cluster,
        &Profiles::default(),
        cluster.waiting_pods().next().unwrap(),
        Thoroughness::Full,
        &CancelToken::default(),
    )
    .unwrap()
}

fn texts(fix: &Fix) -> Vec<String> {
    fix.steps.iter().map(ToString::to_string).collect()
}

#[test]
fn each_incident_leads_with_its_plainest_fix_and_every_fix_replays_in_what_if() {
    for (name, first) in [
        ("affinity-typo", "pod-affinity shop/deploy/web match app=cache"),
        ("bare-pod-too-large", "request shop/pod/web app:cpu=3500m"),
        ("claim-name-typo", "claim shop/deploy/web upload=uploads"),
        ("class-typo-in-claim", "class shop/pvc/data standard"),
        ("class-typo-in-template", "copy-class standard standart"),
        ("host-port", "add 1 node like n1"),
        ("job-selector-typo", "select shop/job/web disk=ssd"),
        ("min-domains", "spread shop/deploy/web topology.kubernetes.io/zone minDomains=2"),
        (
            "old-zone-label",
            "spread shop/deploy/web failure-domain.beta.kubernetes.io/zone topologyKey=topology.kubernetes.io/zone",
        ),
        ("only-control-plane", "taint cp node-role.kubernetes.io/control-plane-"),
        (
            "selector-and-taint",
            "tolerate shop/deploy/web dedicated=batch:NoSchedule; select shop/deploy/web pool=batch",
        ),
        (
            "zone-anti-affinity",
            "anti-affinity shop/deploy/web over kubernetes.io/hostname; strategy shop/deploy/web maxUnavailable=2",
        ),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/incidents/{name}.yaml"));
        let cluster = settled(read_manifests(&path, None).unwrap().objects);
        let fixes = advice(&cluster).fixes;
        assert_eq!(fixes.first().map(|fix| texts(fix).join("; ")).unwrap_or_default(), first, "{name}");
        for steps in fixes.iter().map(texts) {
            let scenario = run(&cluster, &steps.iter().map(String::as_str).collect_vec());
            assert_eq!(scenario.cluster().waiting_pods().count(), 0, "{name}: {steps:?}");
        }
    }
}

#[test]
fn it_counts_the_nodes_that_many_pods_need() {
    let first = |replicas| {
        advice(&settled(nodes(1).into_iter().chain([deployment("web", replicas, &asking("2", json!({})))])))
            .fixes
            .remove(0)
    };
    assert_eq!((texts(&first(11)), first(11).frees), (vec!["add 1 node like n1".to_owned(); 5], 9));
    assert_eq!(texts(&first(77)), ["add 38 nodes like n1"]);
}

#[test]
fn a_fix_that_breaks_a_budget_says_so_and_ranks_lower() {
    let objects = [deployment("web", 2, &asking("3", json!({}))), budget("web", json!({ "minAvailable": 2 }))];
    let rolling = run(&settled(nodes(2).into_iter().chain(objects)), &["restart web"]);
    let fixes = advice(rolling.cluster()).fixes;
    let strategy =
        fixes.iter().position(|fix| matches!(&fix.remedies[..], [only] if only.is_a::<ChangeStrategy>())).unwrap();
    assert!(strategy > 0 && fixes[0].outcome.broken_budgets.is_empty());
    assert_eq!(fixes[strategy].outcome.broken_budgets.len(), 1);
}

/// `n1`, and a second node with this taint that offers more besides.
fn beside_tainted(key: &str, more: &Value) -> [Object; 2] {
    let mut allocatable = json!({ "cpu": "64", "memory": "64Gi", "pods": "110" });
    allocatable.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let spec = json!({ "taints": [{ "key": key, "effect": "NoSchedule" }] });
    [
        node("n1", "a"),
        object(
            Kind::Node,
            json!({ "metadata": { "name": "n2" }, "spec": spec, "status": { "allocatable": allocatable } }),
        ),
    ]
}

#[test]
fn no_pod_is_sent_to_nodes_that_are_reserved_or_going_away() {
    let opens_it = |key: &str, more: Value, replicas, cpu| {
        let cluster = settled(beside_tainted(key, &more).into_iter().chain([deployment(
            "web",
            replicas,
            &asking(cpu, json!({})),
        )]));
        advice(&cluster).fixes.iter().flat_map(texts).any(|step| step.contains(key))
    };
    assert!(opens_it("large", json!({}), 1, "5"));
    assert!(!opens_it("large", json!({}), 2, "3"), "it has a node of its own, which is merely full");
    assert!(!opens_it("large", json!({ "nvidia.com/gpu": "8" }), 1, "5"));
    for key in ["CriticalAddonsOnly", "aws-node-termination-handler/spot-itn", "karpenter.sh/disrupted"] {
        assert!(!opens_it(key, json!({}), 1, "5"), "{key}");
    }
}

#[test]
fn a_pod_never_gets_fewer_devices() {
    let mut spec = asking("1", json!({ "tolerations": [{ "operator": "Exists" }] }));
    spec["containers"][0]["resources"]["limits"] = json!({ "nvidia.com/gpu": "8" });
    let cluster = settled(
        beside_tainted("gpu", &json!({ "nvidia.com/gpu": "9" })).into_iter().chain([deployment("train", 2, &spec)]),
    );
    let steps = advice(&cluster).fixes.iter().flat_map(texts).collect_vec();
    assert_eq!(steps, ["add 1 node like n2", "scale shop/deploy/train 1"]);
}

#[test]
fn a_lower_request_is_round_and_above_what_the_pods_use() {
    let lowered = |used: &str| {
        let mut cluster = Arc::unwrap_or_clone(settled(nodes(1).into_iter().chain([deployment(
            "web",
            2,
            &asking("2270m", json!({})),
        )])));
        let running = cluster.objects().pods.iter().find(|pod| pod.node.is_some()).unwrap().name().clone();
        let usage = json!({ "metadata": { "name": running, "namespace": "shop" }, "containers": [{ "name": "app", "usage": { "cpu": used } }] });
        cluster.apply(Change::Put(object(Kind::PodMetrics, usage)));
        advice(&cluster).fixes.iter().flat_map(texts).find(|step| step.starts_with("request"))
    };
    assert_eq!([lowered("1"), lowered("1500m")], [Some("request shop/deploy/web app:cpu=1600m".to_owned()), None]);
}

#[test]
fn a_slip_is_mended_together_with_what_holds_its_rollout_back() {
    let typo = asking("1", json!({ "nodeSelector": { "topology.kubernetes.io/zon": "a" } }));
    let rest = |cluster: &Cluster| texts(&advice(cluster).fixes[0]).pop().unwrap();
    let quota = namespaced(Kind::Quota, "quota", &json!({ "hard": { "pods": "2" } }));
    let cramped = settled(nodes(1).into_iter().chain([quota, deployment("web", 2, &typo)]));
    assert_eq!(
        (rest(&cramped).as_str(), advice(&cramped).dead_ends.len()),
        ("strategy shop/deploy/web maxUnavailable=1", 1)
    );

    let mut paused = Arc::unwrap_or_clone(settled(nodes(1).into_iter().chain([deployment("web", 2, &typo)])));
    paused.apply(Change::Put(workload(Kind::Deployment, "web", json!({ "replicas": 2, "paused": true }), &typo)));
    assert_eq!(rest(&paused), "resume shop/deploy/web");
}
