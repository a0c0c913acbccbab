//! Each kind of risk, on a small cluster and on one large enough to be screened.

use itertools::Itertools;
use serde_json::json;

use super::*;
use crate::model::{HOSTNAME_LABEL, Kind, Object};
use crate::simulation::tests::{apart, asking, budget, deployment, namespaced, nodes, run, settled, spread};

fn steps(cluster: &Cluster) -> Vec<String> {
    let found = find(cluster, &Profiles::default(), &CancelToken::default()).unwrap();
    assert_eq!(found.unchecked, 0);
    found.risks.iter().map(|risk| risk.steps.iter().join("; ")).collect()
}

fn with(node_count: usize, objects: impl IntoIterator<Item = Object>) -> Arc<Cluster> {
    settled(nodes(node_count).into_iter().chain(objects))
}

#[test]
fn a_sound_cluster_has_none() {
    assert_eq!(steps(&with(3, [deployment("web", 3, &asking("1", json!({})))])), [""; 0]);
}

#[test]
fn a_pod_whose_label_has_gone_would_not_come_back() {
    for size in [1, 120] {
        let pinned = deployment("web", 1, &asking("1", json!({ "nodeSelector": { HOSTNAME_LABEL: "n1" } })));
        let scenario = run(&with(size, [pinned]), &["label n1 kubernetes.io/hostname-"]);
        assert_eq!(steps(scenario.cluster())[0], "delete shop/pod/web-rev1-new2");
    }
}

#[test]
fn one_replica_to_a_node_blocks_a_rollout_an_autoscaler_and_a_drain() {
    let scaler = json!({ "maxReplicas": 5, "scaleTargetRef": { "kind": "Deployment", "name": "web" } });
    let cluster = with(1, [deployment("web", 1, &asking("1", apart("web"))), namespaced(Kind::Hpa, "web", &scaler)]);
    assert_eq!(steps(&cluster), ["drain n1", "restart shop/deploy/web", "scale shop/deploy/web 5"]);
}

#[test]
fn a_zone_spread_strands_pods_when_any_zone_goes() {
    for size in [6, 120] {
        assert_eq!(
            steps(&with(size, [deployment("web", 3, &asking("1", spread("web")))])),
            ["lose zone a", "lose zone b", "lose zone c"]
        );
    }
}

#[test]
fn a_budget_with_nothing_to_spare_pins_its_node() {
    for size in [3, 120] {
        let cluster =
            with(size, [deployment("web", 1, &asking("1", json!({}))), budget("web", json!({ "minAvailable": 1 }))]);
        let pod = cluster.objects().pods.iter().next().unwrap();
        assert_eq!(steps(&cluster), [format!("drain {}", pod.node.as_ref().unwrap())]);
    }
}
