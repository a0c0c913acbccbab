//! The dashboard on a healthy cluster.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Answer, LIVE, Request, Stub, incident, stuck_pod, wait_for};

#[test]
#[ignore = "needs a control plane"]
fn a_stuck_pod_leaves_the_screen_after_the_fix_with_no_key_pressed() {
    let plane = incident();
    let unpend = plane.unpend("admin");
    let dashboard = unpend.dashboard(&[]);
    let version = plane.api.get("/version")["gitVersion"].as_str().unwrap()[1..5].to_owned();
    dashboard.shows(&[LIVE, "test", &version, "checkout", "small", "dedicated=batch", "agrees"], &[]);

    plane.kubectl(&["taint", "node", "reserved", "dedicated-"]);
    let path = "/api/v1/namespaces/shop/pods/checkout";
    wait_for("the pod to be placed", || plane.api.get(path)["spec"].get("nodeName").cloned().ok_or_else(String::new));
    dashboard.shows(&[LIVE, "No pod is stuck"], &[]);

    // A pod that runs to its end leaves the watch, and gives its room back.
    let mut second = stuck_pod("second");
    second["spec"]["nodeSelector"] = json!({ "topology.kubernetes.io/zone": "a" });
    second["spec"]["containers"][0]["resources"]["requests"] = json!({ "memory": "2Gi" });
    plane.api.create(&second);
    dashboard.shows(&["second", "3 pods", "1 stuck"], &[]);
    plane.api.patch("/api/v1/namespaces/infra/pods/cache/status", &json!({ "status": { "phase": "Succeeded" } }));
    dashboard.shows(&[LIVE, "2 pods", "No pod is stuck"], &[]);
}

#[test]
fn the_terminal_is_restored_however_it_ends() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    for key in [Some("q"), Some("\x03"), None] {
        let mut dashboard = unpend.dashboard(&[]);
        dashboard.shows(&[LIVE, "checkout"], &[]);
        assert!(dashboard.has_taken_the_screen());
        match key {
            Some(key) => dashboard.press(key),
            None => dashboard.signal(Signal::TERM),
        }
        let code = dashboard.ends_tidily();
        assert!(key.is_none() || code == 0, "{key:?} gave exit {code}");
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_and_the_dashboard_then_goes_on() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let mut dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);
    dashboard.press("\x1a");
    let has_left = || dashboard.transcript().contains("\x1b[?1049l");
    wait_for("the screen to be given back", || if has_left() { Ok(()) } else { Err(dashboard.screen()) });
    dashboard.signal(Signal::CONT);
    stub.put(&stuck_pod("latecomer"));
    dashboard.shows(&[LIVE, "latecomer"], &[]);
    dashboard.press("q");
    assert_eq!(dashboard.ends_tidily(), 0);
}

#[test]
fn another_context_is_picked_without_leaving() {
    let (first, second) = (Stub::start(), Stub::start());
    second.put(&stuck_pod("elsewhere"));
    let mut kubeconfig = first.kubeconfig().to_json();
    let cluster = &second.kubeconfig().to_json()["clusters"][0]["cluster"];
    kubeconfig["clusters"].as_array_mut().unwrap().push(json!({ "name": "staging", "cluster": cluster }));
    let context = json!({ "name": "staging", "context": { "cluster": "staging", "user": "test" } });
    kubeconfig["contexts"].as_array_mut().unwrap().push(context);
    let unpend = first.unpend();
    unpend.write("kubeconfig", &kubeconfig.to_string());

    let dashboard = unpend.dashboard(&["--token", "for-the-first"]);
    dashboard.shows(&[LIVE, "checkout"], &["elsewhere"]);
    dashboard.press("Cstag\r");
    dashboard.shows(&[LIVE, "staging", "elsewhere"], &[]);
    assert!(second.requests(|request| !request.token().is_empty()).is_empty());
    dashboard.press("Ctest\r");
    dashboard.shows(&[LIVE, "checkout"], &["elsewhere", "staging"]);
}

#[test]
fn forbidden_pods_are_reported_before_the_screen_is_taken() {
    let stub = Stub::start();
    stub.misbehave(|request| (request.resource() == "pods").then_some(Answer::Status(403)));
    let unpend = stub.unpend();
    let mut dashboard = unpend.dashboard(&[]);
    assert_eq!(dashboard.ends_tidily(), 2);
    dashboard.shows(&["listing pods is forbidden"], &[]);
    assert!(!dashboard.transcript().contains("\x1b[?1049h"));
}

#[test]
fn stuck_pods_show_while_the_rest_is_loading() {
    let stub = Stub::start();
    stub.misbehave(|request| request.lists("pods").then_some(Answer::Silence));
    let unpend = stub.unpend();
    let mut dashboard = unpend.dashboard(&[]);
    dashboard.shows(&["checkout", "loading"], &[LIVE]);
    dashboard.press("q");
    assert_eq!(dashboard.ends_tidily(), 0);
}

#[test]
fn each_kind_costs_one_list() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);
    stub.put(&stuck_pod("latecomer"));
    stub.delete_pod("checkout");
    dashboard.shows(&["latecomer"], &["checkout"]);

    for watch in stub.requests(Request::is_watch) {
        assert_eq!(
            stub.requests(|request| request.lists(watch.resource()) && request.path == watch.path).len(),
            1,
            "{watch:?}"
        );
        // The next watch comes only once the server has ended this one.
        let length = Duration::from_secs(watch.parameter("timeoutSeconds").unwrap().parse().unwrap());
        let is_beside =
            |other: &Request| other.path == watch.path && (watch.time..watch.time + length).contains(&other.time);
        assert_eq!(stub.requests(|other| other.is_watch() && is_beside(other)).len(), 1, "{watch:?}");
    }
    assert_eq!(stub.requests(|request| request.lists("pods"))[0].parameter("resourceVersion"), Some("0"));
    assert!(stub.requests(|request| request.path.contains("metrics") && request.resource() == "pods").is_empty());
}
