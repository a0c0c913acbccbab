//! What holds for any cluster and any steps.

use proptest::prelude::*;

use super::*;
use crate::engine::SchedulingCycle;
use crate::simulation::decision::Action;
use crate::simulation::driver::Simulation;
use crate::simulation::journal::Journal;

fn rules(choice: usize, app: &str) -> Value {
    let near = json!({ "labelSelector": { "matchLabels": { "app": app } }, "topologyKey": ZONE_LABEL });
    match choice {
        0 => apart(app),
        1 => spread(app),
        2 => json!({ "nodeSelector": { ZONE_LABEL: "a" } }),
        3 => json!({ "priority": 10 }),
        4 => json!({ "affinity": { "podAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [near] } } }),
        5 => {
            let over = |key| json!({ "labelSelector": near["labelSelector"], "topologyKey": key, "maxSkew": 1 });
            json!({ "topologySpreadConstraints": [over(ZONE_LABEL), over(HOSTNAME_LABEL)] })
        }
        _ => json!({}),
    }
}

fn clusters(node_count: impl Strategy<Value = usize>, most_replicas: usize) -> impl Strategy<Value = Arc<Cluster>> {
    let kinds = prop::sample::select(&[Kind::Deployment, Kind::Deployment, Kind::StatefulSet, Kind::ReplicaSet][..]);
    let app = (kinds, 0..most_replicas, prop::sample::select(&["300m", "1", "2500m"][..]), 0..7_usize);
    (node_count, prop::collection::vec(app, 3)).prop_map(|(node_count, apps)| {
        let workloads = apps.into_iter().enumerate().map(|(index, (kind, replicas, cpu, choice))| {
            let name = format!("app{index}");
            workload(kind, &name, json!({ "replicas": replicas }), &asking(cpu, rules(choice, &name)))
        });
        let agent = workload(Kind::DaemonSet, "agent", json!({}), &asking("200m", json!({})));
        settled(
            nodes(node_count)
                .into_iter()
                .chain(workloads)
                .chain([agent, budget("app0", json!({ "minAvailable": "50%" }))]),
        )
    })
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        "(drain|cordon|uncordon|lose|remove) n[1-3]",
        "taint n[1-3] bad:(NoSchedule|NoExecute)",
        "lose zone [ab]",
        "add [12] nodes like n1 in [ad]",
        "(restart|reschedule|retry|fit) (app[0-2]|agent)",
        "scale app[0-2] [0-9]",
        "request (app[0-2]|agent) cpu=[1-3]",
        "(anti-affinity app[0-2] over|spread app[0-2]) kubernetes[.]io/hostname",
        "scoring MostAllocated",
    ];
    prop::collection::vec(step.prop_map(|text| text.parse().unwrap()), 1..5)
}

/// Each workload mounts a claim, which may be another's too, be missing, or allow only one pod.
fn clusters_with_claims() -> impl Strategy<Value = Arc<Cluster>> {
    let app = (1..5_usize, "1|2500m", "data[0-2]");
    let claim = ("data[01]", "late|soon", "ReadWriteOnce|ReadWriteOncePod");
    (2..5_usize, prop::collection::vec(app, 3), prop::collection::vec(claim, 0..3)).prop_map(|(count, apps, claims)| {
        let classes = [("late", "WaitForFirstConsumer"), ("soon", "Immediate")].map(|(name, mode)| {
            let class =
                json!({ "metadata": { "name": name }, "provisioner": "disk.example", "volumeBindingMode": mode });
            object(Kind::StorageClass, class)
        });
        let claims = claims.into_iter().map(|(name, class, mode)| {
            let resources = json!({ "requests": { "storage": "1Gi" } });
            namespaced(
                Kind::Pvc,
                &name,
                &json!({ "storageClassName": class, "accessModes": [mode], "resources": resources }),
            )
        });
        let workloads = apps.into_iter().enumerate().map(|(index, (replicas, cpu, claim))| {
            let volumes = json!([{ "name": "data", "persistentVolumeClaim": { "claimName": claim } }]);
            deployment(&format!("app{index}"), replicas, &asking(&cpu, json!({ "volumes": volumes })))
        });
        settled(nodes(count).into_iter().chain(classes).chain(claims).chain(workloads))
    })
}

fn storage_steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        "create pvc/data[0-2] 1Gi (late|soon)",
        "class pvc/data[0-2] (late|soon)",
        "delete pvc/data[0-2]",
        "claim app[0-2] data[0-2]=data[0-2]",
        "scale app[0-2] [0-3]",
        "(drain|uncordon) n[12]",
    ];
    prop::collection::vec(step.prop_map(|text| text.parse().unwrap()), 1..7)
}

/// Holds each placement against a plain attempt on the cluster as it was just then.
fn assert_placements_pass(journal: &Journal) {
    for decision in &journal.decisions {
        if let Action::Placed(node) = &decision.action {
            let before = journal.cluster_before(decision).unwrap();
            let profiles = Profiles::default();
            let rejections =
                SchedulingCycle::new(&before, &profiles, &decision.pod).rejections(before.node(node).unwrap());
            assert_eq!(rejections, [], "{} on {node}", decision.pod.key);
        }
    }
}

fn assert_nothing_waits_that_fits(cluster: &Cluster) {
    for pod in cluster.waiting_pods() {
        assert_eq!(
            SchedulingCycle::new(cluster, &Profiles::default(), pod).evaluate().feasible().next(),
            None,
            "{}",
            pod.key
        );
    }
}

fn check_placements(cluster: &Cluster, steps: &[Step]) {
    let mut simulation = Simulation::new(cluster, &Profiles::default(), &CancelToken::default()).hurried();
    simulation.admit_waiting(cluster.waiting_pods()).unwrap();
    for step in steps {
        let mut next = simulation.clone();
        if let Ok(journal) = step.take(&mut next) {
            assert_placements_pass(&journal);
            assert_nothing_waits_that_fits(next.cluster());
            simulation = next;
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(96))]

    #[test]
    fn a_fork_never_changes_its_parent_and_undo_restores_exactly(cluster in clusters(1..5_usize, 6), steps in steps()) {
        // Built anew from its objects, so that it shares no index with the original.
        let rebuilt = |cluster: &Cluster| cluster.with_features(cluster.features());
        let mut scenario = start(&cluster);
        let mut states = vec![rebuilt(&cluster)];
        for step in steps {
            if scenario.push(step, &CancelToken::default()).is_ok() {
                states.push(rebuilt(scenario.cluster()));
            }
        }
        prop_assert!(*cluster == states[0]);
        let (replayed, _) = scenario.replay(cluster.clone(), &CancelToken::default()).unwrap();
        prop_assert!(replayed.cluster() == scenario.cluster() && replayed.summary() == scenario.summary());
        for (taken, state) in states.iter().enumerate().rev() {
            prop_assert!(**scenario.cluster() == *state);
            prop_assert_eq!(scenario.undo(), taken > 0);
        }
        for state in &states[1..] {
            prop_assert!(scenario.redo() && **scenario.cluster() == *state);
        }
    }

    #[test]
    fn no_placement_breaks_a_filter_and_no_pod_that_fits_is_left(cluster in clusters(1..5_usize, 6), steps in steps()) {
        check_placements(&cluster, &steps);
    }

    #[test]
    fn the_same_holds_as_claims_come_and_go(cluster in clusters_with_claims(), steps in storage_steps()) {
        check_placements(&cluster, &steps);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(6))]

    #[test]
    fn the_same_holds_where_like_pods_share_a_ranking(cluster in clusters(Just(110), 130), steps in steps()) {
        check_placements(&cluster, &[vec!["lose zone c".parse().unwrap()], steps[..1].to_vec()].concat());
    }
}
