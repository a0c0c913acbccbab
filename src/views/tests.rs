//! What a report leaves out on a large cluster, and that the rest stays as it is.

use std::sync::Arc;

use itertools::Itertools;
use proptest::prelude::*;
use serde_json::json;

use super::counsel::{self, Budget, Concern};
use super::foremost::{Foremost, Survey};
use super::overview;
use crate::cluster::Cluster;
use crate::diagnosis::VerdictCache;
use crate::engine::{Preemption, Profiles, SURELY_WEIGHED, SchedulingCycle};
use crate::fixes::Advice;
use crate::model::{Kind, Time};
use crate::simulation::tests::{asking, budget, deployment, namespaced, nodes, object, settled};

/// For each workload, the most urgent first.
fn advice(cluster: &Cluster, budget: Budget) -> Vec<Advice> {
    let (profiles, now) = (Profiles::default(), Time::default());
    let all = overview::waiting(cluster, &profiles, None, now);
    let counsel = counsel::for_all(cluster, &profiles, &all, now, budget);
    all.iter().map(|own| counsel[&Concern::of_pod(own, &own.pods[0])].clone()).collect()
}

fn with_typos(node_count: usize, workloads: usize) -> Arc<Cluster> {
    let spec = asking("1", json!({ "nodeSelector": { "topology.kubernetes.io/zonee": "a" } }));
    settled(
        nodes(node_count)
            .into_iter()
            .chain((0..workloads).map(|number| deployment(&format!("w{number:02}"), 2, &spec))),
    )
}

#[test]
fn the_budget_goes_to_the_most_urgent_and_the_rest_say_so() {
    let cluster = with_typos(9, 12);
    let [scant, whole] =
        [Budget { full: 1, quick: 1, ..Budget::UNLIMITED }, Budget::UNLIMITED].map(|own| advice(&cluster, own));
    assert_eq!(scant[..4], whole[..4]);
    assert!(whole.iter().all(|own| !own.is_cut_short) && scant[4..].iter().all(|own| own.is_cut_short));
    let first_simulated =
        |own: &Advice| own.fixes.iter().find(|fix| fix.next_step().is_none()).map(|fix| fix.steps.clone());
    for (quick, full) in scant.iter().zip(&whole).take(8) {
        assert!(first_simulated(quick).is_some());
        assert_eq!(first_simulated(quick), first_simulated(full));
    }
    assert!(scant[8..].iter().all(|own| first_simulated(own).is_none() && !own.fixes.is_empty()));
}

#[test]
fn a_larger_cluster_gets_the_same_fixes() {
    let steps = |nodes| {
        let found = advice(&with_typos(nodes, 1), Budget::REPORT).remove(0);
        found.fixes.iter().map(|fix| fix.steps.iter().join("; ")).collect_vec()
    };
    assert!(!steps(6).is_empty());
    assert_eq!(steps(1200), steps(6));
}

#[test]
fn nodes_with_a_taint_each_are_all_counted() {
    let node = |number: usize| {
        let spec = json!({ "taints": [{ "key": "tenant", "value": format!("t{number:02}"), "effect": "NoSchedule" }] });
        let status = json!({ "allocatable": { "cpu": 4, "pods": 9 } });
        object(Kind::Node, json!({ "metadata": { "name": format!("n{number:02}") }, "spec": spec, "status": status }))
    };
    let cluster = settled((0..60).map(node).chain([deployment("web", 1, &asking("1", json!({})))]));
    let waiting = overview::waiting(&cluster, &Profiles::default(), None, Time::default());
    let story = waiting[0].pods[0].words(Time::default()).story;
    assert!(story.contains("60 nodes are tainted (tenant=t00, tenant=t01, tenant=t02 and 57 more)"), "{story}");
}

proptest! {
    #![proptest_config(crate::testing::seeded(16))]

    #[test]
    fn the_most_urgent_are_the_head_of_all_that_waits(
        workloads in prop::collection::vec((1..4_usize, "1|3|9", 0..3), 1..25),
        enough in 1..5_usize,
    ) {
        let workloads = workloads.iter().enumerate().map(|(number, (replicas, cpu, priority))| {
            deployment(&format!("w{number}"), *replicas, &asking(cpu, json!({ "priority": priority })))
        });
        let (cluster, profiles) = (settled(nodes(3).into_iter().chain(workloads)), Profiles::default());
        let all = overview::waiting(&cluster, &profiles, None, Time::default());
        let survey = Survey { cluster: &cluster, profiles: &profiles, namespace: None, now: Time::default() };
        let Foremost { workloads: some, unjudged } = survey.until_stuck(enough);
        prop_assert_eq!(&some[..], &all[..some.len()]);
        prop_assert!(some.len() >= enough.min(all.len()) && some.len() + unjudged.workloads == all.len());
    }

    #[test]
    fn a_summary_judges_a_workload_as_the_whole_does_or_counts_it_as_left_out(
        sizes in prop::collection::vec((1..3_usize, 0..60), 40..70),
        max in 1..40_usize,
    ) {
        let workloads = sizes.iter().enumerate().map(|(number, (replicas, size))| {
            deployment(&format!("w{number}"), *replicas, &asking(&format!("{}", 50 + size), json!({})))
        });
        let (cluster, profiles) = (settled(nodes(3).into_iter().chain(workloads)), Profiles::default());
        let all = overview::waiting(&cluster, &profiles, None, Time::default());
        let survey = Survey { cluster: &cluster, profiles: &profiles, namespace: None, now: Time::default() };
        let Foremost { workloads: some, unjudged } = survey.within_verdicts(max, &mut VerdictCache::default());
        prop_assert_eq!(&some[..30], &all[..30]);
        let (judged, rest): (Vec<_>, Vec<_>) = all.iter().partition(|own| some.contains(own));
        prop_assert_eq!(judged, some.iter().collect_vec());
        prop_assert_eq!((unjudged.workloads, unjudged.pods), (rest.len(), rest.iter().map(|own| own.pods.len()).sum()));
        let made = some.iter().map(|own| &own.pods[0].pod.spec.containers).unique().count();
        prop_assert!(made <= max.max(30) && (rest.is_empty() || made >= max));
    }

    #[test]
    fn a_sample_for_preemption_has_the_best_of_all_nodes(
        holders in prop::collection::vec((0..6, "guarded|free"), 90..130),
    ) {
        let mut cluster = Cluster::clone(&settled(nodes(holders.len())));
        cluster.put(budget("guarded", json!({ "maxUnavailable": 0 })));
        for (number, (priority, app)) in (1..).zip(&holders) {
            let metadata = json!({ "name": format!("p{number}"), "namespace": "shop", "labels": { "app": app } });
            let spec = asking("3", json!({ "priority": priority, "nodeName": format!("n{number}") }));
            cluster.put(object(Kind::Pod, json!({ "metadata": metadata, "spec": spec })));
        }
        cluster.put(namespaced(Kind::Pod, "urgent", &asking("2", json!({ "priority": 9 }))));
        let (profiles, pod) = (Profiles::default(), cluster.waiting_pods().find(|pod| pod.node.is_none()).unwrap());
        let cycle = SchedulingCycle::new(&cluster, &profiles, pod);
        let [sampled, whole] = [SURELY_WEIGHED, usize::MAX].map(|enough| cycle.preempt(&cycle.evaluate(), enough));
        let has_counted_all = matches!(sampled, Preemption::Possible { nodes, .. } if nodes == holders.len());
        prop_assert!(has_counted_all && whole.candidates().len() == holders.len());
        prop_assert_eq!(sampled.candidates().first(), whole.candidates().first());
        prop_assert!(sampled.candidates().iter().all(|own| whole.candidates().contains(own)));
    }
}
