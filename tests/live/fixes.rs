//! The commands of fixes, run in a shell against the real controllers.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::case::{Case, object, plane};
use crate::harness::{LIVE, manifests, wait_for};

#[test]
#[ignore = "needs a control plane"]
fn what_has_to_be_made_anew_comes_back() {
    let plane = plane();
    for name in ["generated-selector", "manual-selector"] {
        let case = Case::new(&plane, name);
        let mut job = case.job();
        if name == "manual-selector" {
            job["spec"]["manualSelector"] = true.into();
            job["spec"]["selector"] = json!({ "matchLabels": { "app": "app" } });
        }
        case.create(job);
        case.is_mended_and_undone("lower the cpu request", 0);
        case.comes_to(0, 1);
    }

    let case = Case::new(&plane, "label-keys");
    let mut pod = object("v1", "Pod", &case.template("app", "3")["spec"]);
    pod["metadata"]["labels"] = json!({ "app": "app" });
    let term = json!({ "topologyKey": "kubernetes.io/hostname", "labelSelector": {}, "matchLabelKeys": ["app"] });
    pod["spec"]["affinity"] =
        json!({ "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } });
    let debugger = json!({ "spec": { "ephemeralContainers": [{ "name": "debugger", "image": "shell" }] } });
    plane.api.patch(&format!("{}/ephemeralcontainers", case.create(pod)), &debugger);
    case.is_mended_and_undone("lower the cpu request", 0);
    case.comes_to(0, 1);

    let case = Case::new(&plane, "claim-template");
    let class = json!({ "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": { "name": "fast" }, "provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer" });
    plane.api.create(&class);
    let mut set = case.workload("StatefulSet", "db", "100m");
    let claim = json!({ "accessModes": ["ReadWriteOnce"], "storageClassName": "fats", "resources": { "requests": { "storage": "1Gi" } } });
    set["spec"]["volumeClaimTemplates"] = json!([{ "metadata": { "name": "data" }, "spec": claim }]);
    set["spec"]["replicas"] = 2.into();
    case.create(set);
    case.comes_to(0, 1);
    case.run(&case.fix("volumeClaimTemplate")["commands"]).unwrap();
    case.comes_to(2, 0);
}

#[test]
#[ignore = "needs a control plane"]
fn a_failure_halfway_loses_nothing() {
    let plane = plane();
    let case = Case::new(&plane, "refused");
    let path = case.create(case.job());
    case.comes_to(0, 1);
    let (fix, uid) = (case.fix("lower the cpu request"), plane.api.get(&path)["metadata"]["uid"].take());
    let mut quota = object("v1", "ResourceQuota", &json!({ "hard": { "count/jobs.batch": "1" } }));
    quota["status"] = json!({ "hard": quota["spec"]["hard"], "used": quota["spec"]["hard"] });
    case.create(quota);
    assert!(case.run(&fix["commands"]).unwrap_err().contains("exceeded quota"));
    assert_eq!(plane.api.get(&path)["metadata"]["uid"], uid);

    plane.kubectl(&["-n", "refused", "delete", "job/app", "quota/app"]);
    case.run(&fix["commands"]).unwrap_err();
    case.run(&fix["undo"]).unwrap();
    assert_eq!(plane.api.get(&path)["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"], "3");

    let case = Case::new(&plane, "move");
    case.create(case.workload("Deployment", "holder", "1500m"));
    case.comes_to(1, 0);
    case.add_node("spare");
    let mut pinned = case.workload("Deployment", "pinned", "1");
    pinned["spec"]["template"]["spec"]["nodeSelector"]["kubernetes.io/hostname"] = "move".into();
    case.create(pinned);
    case.comes_to(1, 1);
    let fix = case.fix("Move move/holder");
    let budget = case.create(object(
        "policy/v1",
        "PodDisruptionBudget",
        &json!({ "minAvailable": 1, "selector": { "matchLabels": { "app": "holder" } } }),
    ));
    wait_for("the budget", || plane.api.get(&budget)["status"]["observedGeneration"].as_u64().ok_or_else(String::new));
    assert!(case.run(&fix["commands"]).unwrap_err().contains("disruption budget"));
    assert_eq!(plane.api.get("/api/v1/nodes/move")["spec"]["unschedulable"], Value::Null);
    plane.api.delete(&budget);
    case.run(&fix["commands"]).unwrap();
    case.comes_to(2, 0);
}

#[test]
#[ignore = "needs a control plane"]
fn patches_change_no_more_than_they_must() {
    let plane = plane();
    let case = Case::new(&plane, "ports");
    let mut dns = case.workload("Deployment", "dns", "100m");
    let port = |protocol| json!({ "containerPort": 53, "hostPort": 53, "protocol": protocol });
    dns["spec"]["template"]["spec"]["containers"][0]["ports"] =
        json!([{ "containerPort": 80 }, port("UDP"), port("TCP")]);
    case.create(object("v1", "Pod", &dns["spec"]["template"]["spec"]));
    case.comes_to(1, 0);
    let path = case.create(dns);
    let before = plane.api.get(&path)["spec"].take();
    case.is_mended_and_undone("give up host port", 1);
    assert_eq!(plane.api.get(&path)["spec"], before);

    let case = Case::new(&plane, "parallel");
    let mut set = case.workload("StatefulSet", "db", "1500m");
    set["spec"]["podManagementPolicy"] = "Parallel".into();
    set["spec"]["ordinals"] = json!({ "start": 1 });
    let path = case.create(set);
    case.comes_to(1, 0);
    plane.api.patch(&path, &json!({ "spec": { "replicas": 2, "ordinals": { "start": 0 } } }));
    case.comes_to(1, 1);
    let one_is_up = |pods: &[Value]| {
        assert!(
            pods.iter()
                .any(|pod| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null())
        );
    };
    case.run_watching(&case.fix("lower the cpu request")["commands"], one_is_up).unwrap();
    wait_for("the rollout", || {
        let pods = case.tend();
        one_is_up(&pods);
        let requests =
            pods.iter().map(|pod| &pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]).collect_vec();
        if requests == ["400m", "400m"] { Ok(()) } else { Err(format!("{requests:?}")) }
    });
}

#[test]
#[ignore = "needs a control plane"]
fn a_fix_goes_to_the_owners_that_the_role_may_read() {
    let plane = plane();
    plane.install_kind("argoproj.io/v1alpha1", "Application", "applications");
    plane.install_kind("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "elasticsearches");
    let case = Case::new(&plane, "owned");
    let source = json!({ "repoURL": "https://git.example.com/apps.git", "path": "search" });
    let application = case.create(object(
        "argoproj.io/v1alpha1",
        "Application",
        &json!({ "source": source, "syncPolicy": { "automated": { "selfHeal": true } } }),
    ));
    let sets = json!([{ "name": "masters", "count": 0 }, { "name": "hot", "count": 1, "config": { "a": "b" }, "podTemplate": case.template("app", "3") }]);
    let mut search = object("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", &json!({ "nodeSets": sets }));
    search["metadata"]["annotations"] =
        json!({ "argocd.argoproj.io/tracking-id": "app:elasticsearch.k8s.elastic.co/Elasticsearch:owned/app" });
    let resource = case.create(search.clone());
    let mut child = case.workload("Deployment", "app-es-hot", "3");
    child["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": search["apiVersion"], "kind": "Elasticsearch", "name": "app", "controller": true }]);
    case.create(child);
    case.comes_to(0, 1);

    let mut role = manifests(include_str!("../../assets/rbac.yaml")).remove(0);
    let rules = role["rules"].clone();
    role["rules"].as_array_mut().unwrap().retain(|rule| rule["verbs"].as_array().unwrap().len() > 1);
    let role = plane.api.create(&role);
    plane.kubectl(&["create", "clusterrolebinding", "unpend", "--clusterrole=unpend", "--user=viewer"]);
    plane.wait_for_rights("pods", "");
    let unpend = plane.unpend("viewer");
    let lowering = |report: &Value| report["pods"][0]["fixes"][0].clone();
    let blind = lowering(&unpend.explain_stuck(&[]));
    assert_eq!(
        (&blind["commands"], &blind["whyNoCommands"]),
        (&json!([]), &json!("The change belongs in Elasticsearch app, which may not be read."))
    );

    plane.api.patch(&role, &json!({ "rules": rules }));
    plane.wait_for_rights("applications.argoproj.io", "");
    let report = unpend.explain_stuck(&[]);
    let owners = report["pods"][0]["owners"].as_array().unwrap().iter().map(|owner| &owner["kind"]).collect_vec();
    assert_eq!(
        (owners, &lowering(&report)["lasting"][0]["path"]),
        (vec![&json!("Deployment"), &json!("Elasticsearch"), &json!("Application")], &json!("search"))
    );
    unpend.dashboard(&[]).shows(&[LIVE, "Elasticsearch app; Argo CD reverts", "Application app"], &[]);

    let (fix, before) =
        (case.fix("In Elasticsearch app"), [&resource, &application].map(|path| plane.api.get(path)["spec"].take()));
    case.run(&fix["commands"]).unwrap();
    search["spec"]["nodeSets"][1]["podTemplate"] = case.template("app", "1900m");
    assert_eq!(
        (&plane.api.get(&resource)["spec"], &plane.api.get(&application)["spec"]["syncPolicy"]),
        (&search["spec"], &json!({}))
    );
    case.run(&fix["undo"]).unwrap();
    assert_eq!([&resource, &application].map(|path| plane.api.get(path)["spec"].take()), before);

    plane.api.patch(&resource, &json!({ "spec": { "nodeSets": [sets[1], sets[0]] } }));
    assert!(case.run(&fix["commands"]).is_err());
    assert_eq!(plane.api.get(&resource)["spec"]["nodeSets"][0], sets[1]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_rollback_comes_first_and_can_be_undone() {
    let plane = plane();
    for (name, kind, running) in [("deployment", "Deployment", 1), ("statefulset", "StatefulSet", 0)] {
        let case = Case::new(&plane, name);
        case.create(case.workload(kind, "app", "1500m"));
        case.comes_to(1, 0);
        plane.kubectl(&["-n", name, "set", "resources", &format!("{name}/app"), "--requests=cpu=3"]);
        case.comes_to(running, 1);

        let fix = case.fix("back to revision 1");
        assert_eq!(case.fix(""), fix);
        case.run(&fix["commands"]).unwrap();
        case.comes_to(1, 0);
        case.run(&fix["undo"]).unwrap();
        case.comes_to(running, 1);
    }
}
