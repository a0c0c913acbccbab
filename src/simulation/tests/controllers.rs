//! The finer rules of the controllers and of admission. The live tests hold the same rules against the real ones.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{asking, budget, deployment, namespaced, nodes, object, places, run, settled, workload};
use crate::cluster::{Change, Cluster};
use crate::model::Key;
use crate::model::{Kind, Object, Pod};

fn small() -> Value {
    asking("100m", json!({}))
}

fn on_nodes(count: usize, objects: impl IntoIterator<Item = Object>) -> Arc<Cluster> {
    settled(nodes(count).into_iter().chain(objects))
}

#[test]
fn a_pending_pod_uses_up_a_budget() {
    let blocked = |replicas| {
        let objects =
            [deployment("web", replicas, &asking("3", json!({}))), budget("web", json!({ "maxUnavailable": 1 }))];
        run(&on_nodes(2, objects), &["drain n1"]).summary().blocked.len()
    };
    assert_eq!([blocked(2), blocked(3)], [0, 1]);
}

#[test]
fn a_budget_in_percent_allows_nothing_for_an_owner_without_a_scale() {
    let blocked = |bound: Value| {
        let objects = [
            workload(Kind::Job, "web", json!({ "parallelism": 2 }), &small()),
            budget("web", json!({ "minAvailable": bound })),
        ];
        run(&on_nodes(2, objects), &["drain n1"]).summary().blocked.len()
    };
    assert_eq!([blocked(json!(1)), blocked(json!("50%"))], [0, 1]);
}

#[test]
fn an_eviction_counts_against_a_jobs_backoff_limit_unless_its_policy_ignores_it() {
    let ignore = json!({ "rules": [{ "action": "Ignore", "onPodConditions": [{ "type": "DisruptionTarget" }] }] });
    for (spec, failed) in [
        (json!({ "backoffLimit": 0 }), 1),
        (json!({ "backoffLimit": 1 }), 0),
        (json!({ "backoffLimit": 0, "podFailurePolicy": ignore }), 0),
    ] {
        let scenario = run(&on_nodes(2, [workload(Kind::Job, "web", spec.clone(), &small())]), &["drain n1"]);
        assert_eq!(scenario.summary().failed_jobs.len(), failed, "{spec}");
    }
}

#[test]
fn a_daemon_set_that_surges_needs_room_for_two() {
    for (bounds, expected) in
        [(json!({ "maxUnavailable": 1 }), "n1 n2"), (json!({ "maxSurge": 1, "maxUnavailable": 0 }), "- n1 n2")]
    {
        let set = workload(
            Kind::DaemonSet,
            "agent",
            json!({ "updateStrategy": { "rollingUpdate": bounds } }),
            &asking("3", json!({})),
        );
        let cluster = on_nodes(2, [set]);
        for restarts in [1, 2] {
            assert_eq!(places(run(&cluster, &vec!["restart agent"; restarts]).cluster(), "agent"), expected);
        }
    }
}

#[test]
fn a_stateful_set_counts_from_its_first_ordinal() {
    let set = workload(Kind::StatefulSet, "db", json!({ "ordinals": { "start": 5 } }), &small());
    let scenario = run(&on_nodes(1, [set]), &["scale db 2"]);
    let names: Vec<_> = scenario.cluster().objects().pods.iter().map(|pod| pod.name().as_str()).collect();
    assert_eq!(names, ["db-5", "db-6"]);
}

#[test]
fn every_rule_of_a_limit_range_can_refuse_a_pod() {
    for (rule, refused) in [
        (json!({ "type": "Container", "default": { "cpu": "1" } }), 1),
        (json!({ "type": "Container", "default": { "cpu": "3" } }), 0),
        (json!({ "type": "Container", "default": { "cpu": "3" }, "maxLimitRequestRatio": { "cpu": "1" } }), 1),
        (json!({ "type": "Container", "min": { "cpu": "3" } }), 1),
        (json!({ "type": "Pod", "max": { "cpu": "3" } }), 1),
    ] {
        let range = namespaced(Kind::LimitRange, "range", &json!({ "limits": [rule] }));
        let cluster = on_nodes(1, [range, deployment("web", 0, &asking("2", json!({})))]);
        assert_eq!(run(&cluster, &["scale web 1"]).summary().refused.len(), refused, "{rule}");
    }
}

#[test]
fn a_quota_counts_only_the_pods_in_its_scope() {
    for (scope, expected) in [("BestEffort", "n1 n1"), ("NotBestEffort", "n1")] {
        let quota = namespaced(Kind::Quota, "quota", &json!({ "hard": { "pods": "1" }, "scopes": [scope] }));
        assert_eq!(
            places(run(&on_nodes(1, [quota, deployment("web", 0, &small())]), &["scale web 2"]).cluster(), "web"),
            expected
        );
    }
}

#[test]
fn each_custom_workload_makes_the_pods_of_all_its_roles() {
    let template = json!({ "metadata": { "labels": { "app": "web" } }, "spec": small() });
    let role = |replicas: usize| json!({ "name": format!("r{replicas}"), "groupName": "g", "replicas": replicas, "template": template });
    let job = json!({ "name": "a", "replicas": 2, "template": { "spec": { "parallelism": 3, "template": template } } });
    let groups = json!({ "size": 3, "leaderTemplate": template, "workerTemplate": template });
    for (api_version, kind, spec, pods) in [
        ("apps.kruise.io/v1alpha1", "CloneSet", role(2), 2),
        ("apps.kruise.io/v1beta1", "StatefulSet", role(2), 2),
        ("apps.openshift.io/v1", "DeploymentConfig", role(2), 2),
        ("batch.volcano.sh/v1alpha1", "Job", json!({ "tasks": [role(1), role(2)] }), 3),
        ("jobset.x-k8s.io/v1alpha2", "JobSet", json!({ "replicatedJobs": [job] }), 6),
        ("keda.sh/v1alpha1", "ScaledJob", json!({ "jobTargetRef": { "template": template } }), 1),
        ("kubeflow.org/v1", "TFJob", json!({ "tfReplicaSpecs": { "PS": role(1), "Worker": role(3) } }), 4),
        ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", json!({ "replicas": 2, "leaderWorkerTemplate": groups }), 6),
        (
            "ray.io/v1",
            "RayCluster",
            json!({ "headGroupSpec": { "template": template }, "workerGroupSpecs": [role(2)] }),
            3,
        ),
        ("serving.knative.dev/v1", "Service", json!({ "template": template }), 1),
    ] {
        let metadata = json!({ "name": "web", "namespace": "shop" });
        let own = object(
            Kind::Custom,
            json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec }),
        );
        let cluster = on_nodes(2, [own]);
        assert_eq!(cluster.objects().pods.len(), pods, "{kind}");
        assert_eq!(places(run(&cluster, &["drain n1"]).cluster(), "web"), vec!["n2"; pods].join(" "), "{kind}");
    }
}

#[test]
fn a_template_that_goes_back_leaves_the_old_pods_alone() {
    let surge = json!({ "updateStrategy": { "rollingUpdate": { "maxSurge": 1, "maxUnavailable": 0 } } });
    for (kind, spec) in
        [(Kind::DaemonSet, surge), (Kind::StatefulSet, json!({ "replicas": 2, "podManagementPolicy": "Parallel" }))]
    {
        let cluster = on_nodes(2, [workload(kind, "web", spec, &small())]);
        let scenario = run(&cluster, &["request web cpu=9", "request web cpu=100m"]);
        let is_kept = |pod: &&Arc<Pod>| scenario.cluster().pod(&pod.key).is_some_and(|now| Arc::ptr_eq(now, pod));
        assert_eq!(places(scenario.cluster(), "web"), "n1 n2");
        assert_eq!(cluster.objects().pods.iter().filter(is_kept).count(), if kind == Kind::DaemonSet { 2 } else { 1 });
    }
}

#[test]
fn a_daemon_set_withdraws_the_pod_that_waits_for_a_node_that_it_may_no_longer_use() {
    let cluster = on_nodes(2, [workload(Kind::DaemonSet, "agent", json!({}), &asking("9", json!({})))]);
    assert_eq!(places(run(&cluster, &["taint n1 bad:NoExecute"]).cluster(), "agent"), "-");
}

#[test]
fn a_job_that_is_about_to_fail_makes_no_pods() {
    let status = json!({ "conditions": [{ "type": "FailureTarget", "status": "True" }] });
    let job = json!({ "metadata": { "name": "web", "namespace": "shop" }, "spec": { "template": { "spec": small() } }, "status": status });
    let mut cluster = Arc::unwrap_or_clone(on_nodes(1, []));
    cluster.apply(Change::Put(object(Kind::Job, job)));
    assert_eq!(run(&Arc::new(cluster), &["scale job/web 2"]).cluster().objects().pods.len(), 0);
}

#[test]
fn a_request_that_is_already_so_starts_no_rollout_though_admission_has_changed() {
    let mut cluster = Arc::unwrap_or_clone(on_nodes(1, [deployment("web", 1, &small())]));
    let rule = json!({ "type": "Container", "default": { "memory": "1Gi" } });
    cluster.apply(Change::Put(namespaced(Kind::LimitRange, "range", &json!({ "limits": [rule] }))));
    assert_eq!(run(&Arc::new(cluster), &["request web cpu=100m"]).summary().restarted, 0);
}

#[test]
fn a_daemon_set_that_goes_back_to_its_last_template_keeps_its_pods() {
    let brief = json!({ "key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1 });
    let strategy = json!({ "updateStrategy": { "rollingUpdate": { "maxSurge": 1, "maxUnavailable": 0 } } });
    let cluster =
        on_nodes(2, [workload(Kind::DaemonSet, "agent", strategy, &asking("1", json!({ "tolerations": [brief] })))]);
    let end = run(&cluster, &["request agent cpu=100", "request agent cpu=1"]);
    assert_eq!(end.cluster().objects().pods, cluster.objects().pods);
}

#[test]
fn a_daemon_set_rolls_no_further_while_a_node_is_refused_its_pod() {
    let half = json!({ "updateStrategy": { "rollingUpdate": { "maxUnavailable": "50%" } } });
    let mut cluster = Arc::unwrap_or_clone(on_nodes(4, [workload(Kind::DaemonSet, "agent", half, &small())]));
    let rule = json!({ "type": "Container", "min": { "cpu": "150m" } });
    cluster.apply(Change::Put(namespaced(Kind::LimitRange, "range", &json!({ "limits": [rule] }))));
    let first = format!("delete pod/{}", cluster.objects().pods.iter().next().unwrap().name());
    assert_eq!(run(&Arc::new(cluster), &[&first, "restart agent"]).cluster().objects().pods.len(), 3);
}

#[test]
fn after_a_rollback_old_replica_sets_shrink_by_age_and_not_by_revision() {
    let spec = json!({ "replicas": 2, "strategy": { "rollingUpdate": { "maxSurge": 1, "maxUnavailable": 0 } } });
    let mut cluster = Arc::unwrap_or_clone(on_nodes(1, []));
    cluster.apply(Change::Put(workload(Kind::Deployment, "web", spec, &asking("9", json!({})))));
    for (name, cpu, revision, hour, replicas) in [("web-old", "9", "3", 1, 2), ("web-young", "8", "2", 2, 1)] {
        let metadata = json!({
            "name": name,
            "namespace": "shop",
            "creationTimestamp": format!("2026-03-02T0{hour}:00:00Z"),
            "annotations": { "deployment.kubernetes.io/revision": revision },
            "ownerReferences": [{ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "controller": true }],
        });
        let template = json!({ "metadata": { "labels": { "app": "web" } }, "spec": asking(cpu, json!({})) });
        let set = json!({ "metadata": metadata, "spec": { "replicas": replicas, "template": template } });
        cluster.apply(Change::Put(object(Kind::ReplicaSet, set)));
    }
    let end = run(&Arc::new(cluster), &["request web cpu=7"]);
    let size = |name: &str| {
        end.cluster().objects().replica_sets.iter().find(|set| set.metadata.name == name).unwrap().spec.replicas
    };
    assert_eq!([size("web-old"), size("web-young")], [Some(1), Some(1)]);
}

#[test]
fn a_pod_of_a_deleted_priority_class_is_not_replaced() {
    let class = object(Kind::PriorityClass, json!({ "metadata": { "name": "high" }, "value": 10 }));
    let pod = asking("1", json!({ "priorityClassName": "high" }));
    let mut cluster = Arc::unwrap_or_clone(on_nodes(2, [class, workload(Kind::StatefulSet, "db", json!({}), &pod)]));
    cluster.apply(Change::Delete(Kind::PriorityClass, Key::global(&"high".into())));
    assert_eq!(run(&Arc::new(cluster), &["delete pod/db-0"]).summary().refused.len(), 1);
}
