//! Reports on more waiting pods than they have room or budget for.

use crate::small_cluster::{SmallCluster, pod, pod_spec};
use crate::support::items;

/// No two ask for the same, and none fits.
fn unlike_pods(count: usize) -> SmallCluster {
    (0..count).fold(SmallCluster::of("a1 b1"), |cluster, number| {
        cluster.with(pod(&format!("task-{number:04}"), "task", "", &pod_spec(&format!("{}m", 5000 + number))))
    })
}

#[test]
fn a_summary_counts_what_it_has_not_judged_and_a_list_has_all() {
    let cluster = unlike_pods(1040);
    let summary = cluster.run("explain");
    assert_eq!(summary.code, 1);
    for told in ["at least 1000 stuck in 1000 workloads", "not 40 more Pending pods of 40 workloads"] {
        assert!(summary.stdout.contains(told), "{}", summary.stdout);
    }
    assert_eq!(cluster.run("explain -o name").stdout.lines().count(), 1040);
    assert!(cluster.run("explain task-1039").stdout.contains("1 stuck in 1 workload"));
}

#[test]
fn json_marks_the_pods_that_the_budget_did_not_reach() {
    let cluster = unlike_pods(305);
    let cut_short = |command| {
        let report = cluster.run(command).json();
        items(&report["pods"]).map(|pod| pod["triggersCutShort"].as_bool().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(cut_short("explain -o json"), [vec![false; 300], vec![true; 5]].concat());
    assert_eq!(cut_short("explain task-0304 -o json"), [false]);
}
