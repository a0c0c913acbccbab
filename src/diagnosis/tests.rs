//! Incidents beyond those of the field, whose pods the simulation makes first.

use std::path::Path;

use itertools::Itertools;
use serde_json::json;

use super::*;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::fixes::remedies::ChangeStrategy;
use crate::fixes::{Advice, Fix};
use crate::simulation::CancelToken;
use crate::simulation::tests::{asking, budget, deployment, nodes, run, settled};
use crate::source::files::read_manifests;

fn advice(cluster: &Cluster) -> Advice {
    advise(cluster, &Profiles::default(), cluster.waiting_pods().next().unwrap(), &CancelToken::default()).unwrap()
}

fn texts(fix: &Fix) -> Vec<String> {
    fix.steps.iter().map(ToString::to_string).collect()
}

#[test]
fn each_incident_leads_with_its_plainest_fix_and_every_fix_replays_in_what_if() {
    for (name, first) in [
        ("affinity-typo", "pod-affinity shop/deploy/web match app=cache"),
        ("bare-pod-too-large", "request shop/pod/web app:cpu=4"),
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
        ("only-control-plane", "add node new-node-1 like cp; taint new-node-1 node-role.kubernetes.io/control-plane-"),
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
