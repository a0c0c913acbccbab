//! What unpend needs to be allowed, what it does with less, and that it only reads.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{Answer, ControlPlane, LIVE, Stub, Unpend, incident, stuck_pod};
use crate::usage::serve_metrics;

fn install_rollouts(plane: &ControlPlane) {
    plane.install_kind("argoproj.io/v1alpha1", "Rollout", "rollouts");
    let labels = json!({ "app": "api" });
    let template =
        json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "app", "image": "app" }] } });
    plane.api.create(&json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Rollout",
        "metadata": { "name": "api", "namespace": "shop" },
        "spec": { "replicas": 0, "selector": { "matchLabels": labels }, "template": template },
    }));
}

fn strings(list: &Value) -> impl Iterator<Item = &str> + Clone {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap())
}

#[test]
#[ignore = "needs a control plane"]
fn every_pane_and_command_uses_the_shipped_role_and_nothing_else() {
    let plane = incident();
    serve_metrics(&plane);
    install_rollouts(&plane);
    let role = ControlPlane::shipped_role();
    plane.bind_role(&role);
    let unpend = plane.unpend("viewer");

    let report = unpend.explain_stuck(&["--nodes"]);
    assert_eq!((&report["warnings"], &report["pods"][0]["uncertain"]), (&json!([]), &json!([])));
    unpend.write("pod.json", &stuck_pod("new").to_string());
    for command in [
        &["nodes"][..],
        &["taints"],
        &["spread"],
        &["risks"],
        &["queues"],
        &["whatif", "drain small"],
        &["snapshot", "s.gz"],
        &["check", "pod.json"],
        &["plan", "drain", "small"],
        &["plan", "rebalance"],
        &["waste"],
        &["wait", "--timeout", "0s"],
    ] {
        let outcome = unpend.run(command);
        assert!(matches!(outcome.code, Some(0 | 1)), "{command:?}: {outcome:#?}");
    }
    let scaled = unpend.run(&["whatif", "scale shop/rollout/api 1"]);
    assert!(scaled.stdout.contains("shop/api-"), "{scaled:#?}");
    let mut dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);
    for key in ["2", "3", "4", "5", "6", "1", "f"] {
        dashboard.press_and_see_a_change(key);
    }
    dashboard.press("\x03");
    dashboard.ends_tidily();

    let mut granted = BTreeSet::new();
    for rule in role["rules"].as_array().unwrap() {
        let all =
            itertools::iproduct!(strings(&rule["verbs"]), strings(&rule["apiGroups"]), strings(&rule["resources"]));
        granted.extend(all.map(|(verb, group, resource)| format!("{verb} {group}/{resource}")));
    }
    // Any user may read these.
    let discovery = ["/version", "/apis", "/apis/resource.k8s.io/v1", "/apis/scheduling.k8s.io/v1"];
    granted.extend(discovery.map(|path| format!("get {path}")));
    let describe = |entry: &Value| {
        let [verb, uri, group, resource] = ["/verb", "/requestURI", "/objectRef/apiGroup", "/objectRef/resource"]
            .map(|at| entry.pointer(at)?.as_str());
        let target = resource.map(|resource| format!("{}/{resource}", group.unwrap_or_default()));
        format!("{} {}", verb.unwrap(), target.as_deref().or(uri).unwrap())
    };
    let used: BTreeSet<_> = plane.audit_log().iter().map(describe).collect();
    // Custom resources are only listed where they own a waiting pod, which the tests of fixes see to.
    let is_watched = |right: &str| granted.contains(&right.replace("list ", "watch "));
    // This server doesn't have these kinds, so they are listed and never watched.
    let unserved = ["/devicetaintrules", "karpenter.sh/", "kueue.x-k8s.io/", "/podgroups", "/queues", "/workloads"];
    let is_unserved = |right: &str| right.starts_with("watch ") && unserved.iter().any(|part| right.contains(part));
    let unused = granted
        .difference(&used)
        .filter(|right| !is_unserved(right) && (is_watched(right) || right.contains("metrics.k8s.io")));
    assert_eq!((used.difference(&granted).collect_vec(), unused.collect_vec()), (vec![], vec![]));
    for request in used {
        assert!(
            ["get ", "list ", "watch "].iter().any(|verb| request.starts_with(verb)) && !request.contains("secret")
        );
    }
}

#[test]
#[ignore = "needs a control plane"]
fn one_namespace_and_no_nodes_still_gives_the_stuck_pods() {
    let mut plane = incident();
    plane.stop_scheduler();
    plane.unpend("viewer").run(&["explain"]).assert_error(&["listing pods is forbidden", "\"viewer\"", "-n"]);
    plane.kubectl(&["-n", "shop", "create", "role", "pods", "--verb=list,watch", "--resource=pods"]);
    plane.kubectl(&["-n", "shop", "create", "rolebinding", "pods", "--role=pods", "--user=viewer"]);
    plane.wait_for_rights("pods", "shop");

    let at_home = Unpend::with(&plane.kubeconfig().user(json!({ "token": "viewer-token" })).namespace("shop"));
    for report in [plane.unpend("viewer").explain_stuck(&["-n", "shop"]), at_home.explain_stuck(&[])] {
        let pod = &report["pods"][0];
        assert_eq!(pod["scheduler"]["message"], plane.scheduler_message("shop", "checkout"), "{report:#}");
        assert!(pod["cause"].as_str().unwrap().contains("memory"), "{pod:#}");
        assert_ne!(pod["uncertain"], json!([]));
        assert!(report["warnings"].to_string().contains("nodes: forbidden"), "{report:#}");
    }
    let dashboard = at_home.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);
    plane.api.create(&stuck_pod("latecomer"));
    dashboard.shows(&["latecomer"], &[]);

    // With the nodes but not the pod that fills `small`, there only seems to be room.
    plane.kubectl(&["create", "clusterrole", "nodes", "--verb=list", "--resource=nodes"]);
    plane.kubectl(&["create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--user=viewer"]);
    plane.wait_for_rights("nodes", "");
    let report = at_home.explain_stuck(&["checkout"]);
    assert_ne!(report["pods"][0]["verdict"], "fits", "{report:#}");
    assert_ne!(report["pods"][0]["uncertain"], json!([]));
}

#[test]
fn each_forbidden_kind_is_named_and_costs_no_other() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let message = unpend.explain_stuck(&[])["pods"][0]["message"].take();
    let others = stub.requests(|request| !["version", "pods", "nodes"].contains(&request.resource()));
    assert_eq!(others.len(), 47);
    for forbidden in others {
        let resource = forbidden.resource().to_owned();
        stub.misbehave(move |request| (request.resource() == forbidden.resource()).then_some(Answer::Status(403)));
        let report = unpend.explain_stuck(&[]);
        // The first release's role grants none of these, and its users are not to be nagged.
        let is_optional = [
            "cronjobs",
            "rollouts",
            "devicetaintrules",
            "controllerrevisions",
            "nodepools",
            "nodeclaims",
            "cluster-autoscaler-status",
            "workloads",
            "workloadpriorityclasses",
            "localqueues",
            "clusterqueues",
            "cohorts",
            "resourceflavors",
            "podgroups",
            "queues",
        ]
        .contains(&resource.as_str())
            || resource.ends_with("webhookconfigurations");
        let expected = if is_optional { json!([]) } else { json!([format!("{resource}: forbidden")]) };
        assert_eq!(report["warnings"], expected);
        assert_eq!(report["pods"][0]["message"], message, "without {resource}");
    }
}

#[test]
fn a_kind_that_may_be_listed_but_not_watched_is_shown_with_its_age() {
    let stub = Stub::start();
    stub.misbehave(|request| request.is_watch().then_some(Answer::Status(403)));
    stub.unpend().dashboard(&[]).shows(&["may not watch pods", "checkout", "dedicated=batch"], &[LIVE]);
}
