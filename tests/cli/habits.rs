//! What scripts and the habits of kubectl expect: selectors, prefixes, list formats, and `wait` on a dump.

use crate::small_cluster::{SmallCluster, pod_spec};
use crate::support::unpend;

fn shop() -> SmallCluster {
    let mut cluster = SmallCluster::of("a1 b1")
        .running("ledger-api", &pod_spec("5"), &[""])
        .running("ledger-worker", &pod_spec("6"), &[""])
        .running("storefront", &pod_spec("1"), &["a1"]);
    for pod in cluster.pods().filter(|pod| pod["metadata"]["name"] == "ledger-worker-1-0") {
        pod["metadata"]["creationTimestamp"] = "2026-03-02T09:30:00Z".into();
    }
    cluster
}

#[test]
fn selectors_ages_and_prefixes_pick_what_is_shown() {
    for (command, names) in [
        ("explain", "pod/ledger-api-1-0 pod/ledger-worker-1-0"),
        ("explain -l app=ledger-worker", "pod/ledger-worker-1-0"),
        ("explain -l app=storefront", ""),
        ("explain --older-than 10m", "pod/ledger-api-1-0"),
        ("explain ledger-w", "pod/ledger-worker-1-0"),
        ("explain deploy/ledger-a", "pod/ledger-api-1-0"),
        ("nodes -l topology.kubernetes.io/zone=b", "node/b1"),
    ] {
        let run = shop().run(&format!("{command} -o name"));
        assert_eq!(run.stdout.replace('\n', " ").trim(), names, "{command}: {}", run.stderr);
    }
    assert_eq!(shop().run("explain -l app=storefront").code, 0);
}

#[test]
fn an_unclear_target_gets_the_nearest_names() {
    for (target, names) in [("ledger", &["ledger-api", "ledger-worker"][..]), ("storefrnt", &["storefront"])] {
        let run = shop().run(&format!("explain {target}"));
        assert!(names.iter().all(|name| run.error().contains(name)), "{}", run.stderr);
    }
    assert!(shop().run("explain -l =x").stderr.contains("=x"));
}

#[test]
fn every_report_says_which_cluster_and_when_and_has_every_format() {
    for command in
        ["explain", "nodes", "taints", "spread", "risks", "waste", "wait", "plan rebalance", "plan drain gen-a1"]
    {
        let run = |format| unpend(&[&command.split(' ').collect::<Vec<_>>()[..], &["--demo", "-o", format]].concat());
        let report = run("json").json();
        assert!(report.get("context").is_some() && report["time"] == "2026-03-02T02:14:00Z", "{command}");
        for format in ["wide", "yaml", "markdown"] {
            assert!(run(format).stdout.contains("1.34.3"), "{command} {format}");
        }
    }
}

#[test]
fn on_a_dump_wait_looks_once() {
    let stuck = shop().run("wait deploy/ledger-api");
    assert!(stuck.code == 1 && stuck.stdout.contains("more than any node"), "{}", stuck.stdout);
    assert_eq!(shop().run("wait deploy/storefront").code, 0);
}
