//! Each rule of the simulation, on a cluster just large enough to show it.

use itertools::Itertools;

use super::*;
use crate::engine::Plugin;
use crate::simulation::decision::{Action, Decision, Note, RemovalCause};
use crate::simulation::error::StepError;
use crate::simulation::refusal::Refusal;

fn small() -> Value {
    asking("100m", json!({}))
}

fn with(nodes: Vec<Object>, objects: impl IntoIterator<Item = Object>) -> Arc<Cluster> {
    settled(nodes.into_iter().chain(objects))
}

fn decisions(scenario: &Scenario) -> impl Iterator<Item = &Decision> {
    scenario.decisions().flat_map(|(_, decisions)| decisions)
}

#[test]
fn a_drain_moves_replicas_loses_bare_pods_and_leaves_daemons() {
    let bare = namespaced(Kind::Pod, "debug", &asking("100m", json!({ "nodeSelector": { HOSTNAME_LABEL: "n1" } })));
    let cluster =
        with(nodes(2), [deployment("web", 2, &small()), workload(Kind::DaemonSet, "agent", json!({}), &small()), bare]);
    let scenario = run(&cluster, &["drain n1"]);
    assert_eq!([places(scenario.cluster(), "web"), places(scenario.cluster(), "agent")], ["n2 n2", "n1 n2"]);
    assert_eq!(scenario.summary().lost.iter().map(|pod| pod.name().as_str()).collect_vec(), ["debug"]);
    assert_eq!(scenario.summary().capacity.each_ref().map(|side| side.nodes), [2, 1]);
}

#[test]
fn a_budget_lets_a_drain_go_on_only_while_replacements_come_up() {
    let cluster =
        with(nodes(1), [deployment("web", 3, &asking("1", json!({}))), budget("web", json!({ "maxUnavailable": 1 }))]);
    let nowhere = run(&cluster, &["drain n1"]);
    assert_eq!((places(nowhere.cluster(), "web").as_str(), nowhere.summary().blocked.len()), ("- n1 n1", 2));
    let elsewhere = run(&cluster, &["add node n2 like n1", "drain n1"]);
    assert_eq!((places(elsewhere.cluster(), "web").as_str(), elsewhere.summary().blocked.len()), ("n2 n2 n2", 0));
}

#[test]
fn no_execute_evicts_each_pod_when_its_toleration_runs_out() {
    let tolerating = |seconds: Value| {
        asking("100m", json!({ "tolerations": [{ "key": "bad", "operator": "Exists", "tolerationSeconds": seconds }] }))
    };
    let apps = [("ever", tolerating(Value::Null)), ("later", tolerating(json!(60))), ("now", small())];
    let scenario = run(&with(nodes(1), apps.map(|(name, pod)| deployment(name, 1, &pod))), &["taint n1 bad:NoExecute"]);
    let evicted = decisions(&scenario).filter_map(|decision| match &decision.action {
        Action::Removed { cause: RemovalCause::Taint { after_seconds, .. }, .. } => {
            Some((decision.pod.labels.get("app")?.as_str(), *after_seconds))
        }
        _ => None,
    });
    assert_eq!(evicted.collect_vec(), [("now", 0), ("later", 60)]);
}

#[test]
fn a_lost_zone_still_counts_for_a_spread_until_its_nodes_are_removed() {
    let cluster = with(nodes(3), [deployment("web", 3, &asking("100m", spread("web")))]);
    assert_eq!(places(run(&cluster, &["lose zone a"]).cluster(), "web"), "- n2 n3");
    let removed = run(&cluster, &["lose zone a", "remove n1"]);
    assert_eq!((removed.summary().moved.len(), removed.summary().newly_stuck.len()), (1, 0));
}

#[test]
fn a_rollout_keeps_within_its_bounds() {
    let strategy = json!({ "replicas": 6, "strategy": { "rollingUpdate": { "maxSurge": 2, "maxUnavailable": 1 } } });
    let scenario =
        run(&with(nodes(3), [workload(Kind::Deployment, "web", strategy, &small())]), &["restart deploy/web"]);
    let running = decisions(&scenario).scan(6, |running, decision| {
        *running += if decision.is_scheduling() { 1 } else { -1 };
        Some(*running)
    });
    assert_eq!(running.minmax().into_option(), Some((5, 8)));
    let summary = scenario.summary();
    assert_eq!((summary.restarted + summary.moved.len(), summary.stalled.len()), (6, 0));
}

#[test]
fn a_rollout_without_room_to_surge_stalls_until_a_pod_may_go() {
    let cluster = with(nodes(3), [deployment("web", 3, &asking("100m", apart("web")))]);
    let stalled = run(&cluster, &["restart web", "anti-affinity web none"]);
    assert_eq!(stalled.summary().stalled.iter().map(|(_, done, of)| (*done, *of)).collect_vec(), [(0, 3)]);
    assert_eq!(places(run(&cluster, &["restart web", "strategy web maxUnavailable=1"]).cluster(), "web"), "n1 n2 n3");
}

#[test]
fn a_stateful_set_goes_in_order_and_keeps_a_stuck_pod_until_it_is_deleted() {
    let cluster =
        with(nodes(2), [workload(Kind::StatefulSet, "db", json!({ "replicas": 2 }), &asking("9", json!({})))]);
    assert_eq!(places(run(&cluster, &["request sts/db cpu=3"]).cluster(), "db"), "-");
    assert_eq!(places(run(&cluster, &["request sts/db cpu=3", "delete db-0"]).cluster(), "db"), "n1 n2");
}

#[test]
fn a_placement_ties_a_new_volume_to_its_zone() {
    let class =
        json!({ "metadata": { "name": "ssd" }, "provisioner": "disk", "volumeBindingMode": "WaitForFirstConsumer" });
    let claim = json!({ "metadata": { "name": "data" }, "spec": { "storageClassName": "ssd", "resources": { "requests": { "storage": "1Gi" } } } });
    let set = workload(Kind::StatefulSet, "db", json!({ "volumeClaimTemplates": [claim] }), &small());
    let cluster = with(nodes(2), [object(Kind::StorageClass, class), set]);
    assert_eq!(places(run(&cluster, &["drain n1"]).cluster(), "db"), "-");
    assert_eq!(places(run(&cluster, &["drain n1", "add 1 node like n2 in a"]).cluster(), "db"), "new-node-1");
}

#[test]
fn preemption_cascades_down_the_priorities() {
    let ranked = |priority: i32, spec: Value| {
        let mut pod = asking("3", spec);
        pod["priority"] = priority.into();
        pod
    };
    let pinned = json!({ "nodeSelector": { ZONE_LABEL: "a" } });
    let apps = [
        deployment("high", 0, &ranked(3, pinned)),
        deployment("mid", 1, &ranked(2, json!({}))),
        deployment("low", 1, &ranked(1, json!({}))),
    ];
    let scenario = run(&with(nodes(2), apps), &["scale high 1"]);
    assert_eq!(["high", "mid", "low"].map(|app| places(scenario.cluster(), app)), ["n1", "n2", "-"]);
}

#[test]
fn applied_pods_get_their_defaults_and_count_against_the_quota() {
    let range = namespaced(
        Kind::LimitRange,
        "defaults",
        &json!({ "limits": [{ "type": "Container", "default": { "cpu": "1" } }] }),
    );
    let quota = namespaced(Kind::Quota, "compute", &json!({ "hard": { "requests.cpu": "2500m" } }));
    let mut scenario = start(&with(nodes(1), [range, quota]));
    scenario
        .push(apply(vec![deployment("web", 3, &json!({ "containers": [{ "name": "app" }] }))]), &CancelToken::default())
        .unwrap();
    assert_eq!(scenario.summary().capacity[1].requested.cpu, 2000);
    assert!(matches!(&scenario.summary().refused[..], [(_, 1, Refusal::Quota { quota, .. })] if *quota == "compute"));
}

#[test]
fn new_nodes_get_their_daemons_before_anything_else() {
    let agent = workload(Kind::DaemonSet, "agent", json!({}), &asking("2", json!({})));
    let scenario =
        run(&with(nodes(1), [agent, deployment("web", 1, &asking("3", json!({})))]), &["add 2 nodes like n1 in b"]);
    assert_eq!(
        [places(scenario.cluster(), "agent"), places(scenario.cluster(), "web")],
        ["n1 new-node-1 new-node-2", "-"]
    );
}

#[test]
fn counting_replicas_follows_room_spread_and_anti_affinity() {
    let more = |pod: Value, steps: &[&str]| match &run(&with(nodes(4), [deployment("web", 0, &pod)]), steps)
        .summary()
        .notes[..]
    {
        [Note::Fits { more, limit: Some(limit), .. }] => (*more, *limit),
        other => panic!("{other:?}"),
    };
    assert_eq!(more(asking("1", json!({})), &["fit web"]), (16, Plugin::NodeResourcesFit));
    assert_eq!(more(asking("1", apart("web")), &["cordon n1", "fit web"]), (3, Plugin::InterPodAffinity));
    assert_eq!(more(asking("1", spread("web")), &["fit web"]).0, 13);
}

#[test]
fn most_allocated_packs_what_least_allocated_spreads() {
    let cluster = with(nodes(2), [workload(Kind::Job, "web", json!({ "parallelism": 0 }), &asking("1", json!({})))]);
    assert_eq!(places(run(&cluster, &["scale web 2"]).cluster(), "web"), "n1 n2");
    assert_eq!(places(run(&cluster, &["scale web 2", "scoring MostAllocated"]).cluster(), "web"), "n1 n1");
}

#[test]
fn a_decision_shows_its_filters_and_scores_as_they_were_then() {
    let cluster = with(nodes(3), [deployment("web", 0, &asking("3", json!({})))]);
    let scenario = run(&cluster, &["cordon n3", "scale web 2"]);
    let [first, second] = [0, 1].map(|position| scenario.detail(position).unwrap());
    assert_eq!((first.removed, first.scores.len()), (vec![(Plugin::NodeUnschedulable, vec!["n3".into()])], 2));
    assert_eq!((&second.removed[1], second.scores.len()), (&(Plugin::NodeResourcesFit, vec!["n1".into()]), 1));
}

#[test]
fn a_replay_on_fresh_data_drops_only_the_steps_that_no_longer_apply() {
    let scenario = run(&with(nodes(3), [deployment("web", 1, &small())]), &["cordon n3", "scale web 2"]);
    let (replayed, dropped) =
        scenario.replay(with(nodes(1), [deployment("web", 1, &small())]), &CancelToken::default()).unwrap();
    assert_eq!((dropped.len(), places(replayed.cluster(), "web").as_str()), (1, "n1 n1"));
}

#[test]
fn a_cancelled_step_leaves_the_scenario_as_it_was() {
    let mut scenario = start(&with(nodes(2), [deployment("web", 2, &small())]));
    let token = CancelToken::default();
    token.cancel();
    assert!(matches!(scenario.push("drain n1".parse().unwrap(), &token), Err(StepError::Cancelled(_))));
    assert_eq!((scenario.steps().len(), places(scenario.cluster(), "web").as_str()), (0, "n1 n2"));
}
