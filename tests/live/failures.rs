//! A cluster that is itself in trouble.

use std::time::Duration;

use itertools::Itertools;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Answer, Dashboard, LIVE, Stub, Unpend, incident, manifests, stuck_pod, wait_for};

/// Waits until a new dashboard shows the same, but for the ages, which move on.
fn assert_same_as_a_fresh_start(survivor: &Dashboard, unpend: &Unpend) {
    let is_age = |word: &str| word.starts_with(char::is_numeric) && word.ends_with(['s', 'm']);
    let words = |dashboard: &Dashboard| dashboard.screen().split_whitespace().filter(|word| !is_age(word)).join(" ");
    let fresh = unpend.dashboard(&[]);
    fresh.shows(&[LIVE], &[]);
    wait_for("the same screen", || {
        if words(survivor) == words(&fresh) { Ok(()) } else { Err(survivor.screen() + &fresh.screen()) }
    });
}

fn assert_keys_work(dashboard: &Dashboard) {
    dashboard.press("2");
    dashboard.shows(&["small", "reserved"], &["WAITING"]);
    dashboard.press("1");
    dashboard.shows(&["WAITING"], &[]);
}

#[test]
#[ignore = "needs a control plane"]
fn the_server_is_killed_and_comes_back() {
    let mut plane = incident();
    plane.stop_scheduler();
    let unpend = plane.unpend("admin");
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout", "dedicated=batch"], &[]);

    plane.kill_server();
    dashboard.shows(&["connection refused", "s old", "checkout", "dedicated=batch"], &[LIVE]);
    assert_keys_work(&dashboard);

    // Stopped, it misses these changes, and the second restart leaves the server with no history of them.
    dashboard.signal(Signal::STOP);
    plane.start_server();
    plane.api.delete("/api/v1/namespaces/shop/pods/checkout");
    plane.api.delete("/api/v1/nodes/reserved");
    plane.api.create(&stuck_pod("latecomer"));
    plane.kill_server();
    plane.start_server();
    dashboard.signal(Signal::CONT);
    dashboard.shows(&[LIVE, "latecomer"], &["checkout", "reserved"]);
    assert_same_as_a_fresh_start(&dashboard, &unpend);
}

#[test]
#[ignore = "needs a control plane"]
fn a_silent_hang_is_noticed_and_outlived() {
    let plane = incident();
    let unpend = plane.unpend("admin");
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);

    plane.signal_server(Signal::STOP);
    dashboard.shows(&["timed out", "checkout", "dedicated=batch"], &[LIVE]);
    assert_keys_work(&dashboard);

    plane.signal_server(Signal::CONT);
    plane.api.delete("/api/v1/namespaces/shop/pods/checkout");
    plane.api.create(&stuck_pod("latecomer"));
    dashboard.shows(&[LIVE, "latecomer"], &["checkout"]);
    assert_same_as_a_fresh_start(&dashboard, &unpend);
}

#[test]
#[ignore = "needs a control plane"]
fn a_dead_metrics_api_costs_only_the_usage() {
    let plane = incident();
    plane.api.load(&manifests(
        "
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: default, name: no-such-service}
",
    ));
    wait_for("discovery to break", || match plane.api.request("GET", "/apis/metrics.k8s.io/v1beta1", &json!(null)) {
        Err(error) if error.starts_with("503") => Ok(()),
        other => Err(format!("{other:?}")),
    });

    let unpend = plane.unpend("admin");
    let report = unpend.explain_stuck(&[]);
    assert_eq!(report["pods"][0]["scheduler"]["check"], "agrees", "{report:#}");
    assert_eq!(report["pods"][0]["uncertain"], json!([]));
    unpend.dashboard(&[]).shows(&[LIVE, "checkout", "agrees"], &[]);
}

#[test]
fn a_report_outlasts_throttling_server_errors_and_a_cut_reply() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let expected = unpend.explain_stuck(&["--nodes"]);
    let mut faults = vec![Answer::Half, Answer::Status(503), Answer::Status(429)];
    stub.misbehave(move |request| request.lists("pods").then(|| faults.pop()).flatten());

    let report = unpend.explain_stuck(&["--nodes"]);
    assert_eq!((&report["pods"], &report["warnings"]), (&expected["pods"], &expected["warnings"]));
    let [_, throttled, next, _, _] = &stub.requests(|request| request.lists("pods"))[..] else { panic!() };
    assert!(next.time - throttled.time >= Duration::from_secs(1), "Retry-After was ignored");
}

#[test]
fn pods_that_never_arrive_in_full_are_an_error() {
    let stub = Stub::start();
    for (answer, words) in [(Answer::Half, "cut short"), (Answer::Status(500), "500")] {
        stub.misbehave(move |request| request.lists("pods").then(|| answer.clone()));
        stub.unpend().run(&["explain"]).assert_error(&[words, "try again"]);
    }
}

#[test]
fn another_kind_that_fails_is_named_and_one_that_is_not_served_is_not() {
    let stub = Stub::start();
    stub.misbehave(|request| match request.resource() {
        "poddisruptionbudgets" => Some(Answer::Status(500)),
        "resourceslices" => Some(Answer::Status(404)),
        _ => None,
    });
    let warnings = stub.unpend().explain_stuck(&[])["warnings"].to_string();
    assert!(warnings.contains("poddisruptionbudgets") && !warnings.contains("resourceslices"), "{warnings}");
}

#[test]
fn pages_of_a_list_are_followed() {
    let stub = Stub::start();
    stub.misbehave(|request| {
        let first = json!({ "metadata": { "continue": "a/b" }, "items": [stuck_pod("from-page-one")] });
        (request.lists("pods") && request.parameter("continue") != Some("a%2Fb"))
            .then(|| Answer::Body(first.to_string()))
    });
    let pods = stub.unpend().explain_stuck(&[])["pods"].to_string();
    assert!(pods.contains("from-page-one") && pods.contains("checkout"), "{pods}");
}

#[test]
fn an_undecodable_object_is_skipped_and_counted() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    stub.put(&stuck_pod("fickle"));
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout", "2 stuck"], &[]);

    let mut broken = stuck_pod("fickle");
    broken["spec"]["containers"][0]["resources"]["requests"]["cpu"] = json!("plenty");
    stub.put(&broken);
    dashboard.shows(&[LIVE, "checkout", "1 stuck"], &[]);
    let report = unpend.explain_stuck(&[]);
    let warnings = report["warnings"].to_string();
    assert!(warnings.contains("shop/fickle") && warnings.contains("plenty"), "{warnings}");
    assert_eq!(report["pods"].as_array().unwrap().len(), 1);

    stub.put(&stuck_pod("fickle"));
    dashboard.shows(&["2 stuck"], &[]);
    assert_same_as_a_fresh_start(&dashboard, &unpend);
}

#[test]
fn a_relist_through_every_fault_backs_off_and_leaves_no_ghosts() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);

    for (answer, words) in
        [(Answer::Half, "cut short"), (Answer::Status(503), "503"), (Answer::Status(429), "throttling")]
    {
        stub.misbehave(move |request| request.lists("pods").then(|| answer.clone()));
        if words == "cut short" {
            stub.delete_pod_unseen("checkout");
            stub.put(&stuck_pod("latecomer"));
        }
        dashboard.shows(&[words, "checkout"], &[LIVE]);
    }
    stub.behave();
    dashboard.shows(&[LIVE, "latecomer"], &["checkout"]);
    assert_same_as_a_fresh_start(&dashboard, &unpend);

    // A busy machine can only make these pauses longer.
    let lists = stub.requests(|request| request.lists("pods"));
    for (pair, least) in lists[1..].windows(2).zip([330, 660, 1330]) {
        assert!(pair[1].time - pair[0].time >= Duration::from_millis(least), "{lists:#?}");
    }
}

#[test]
fn a_brief_denial_after_a_restart_loses_nothing() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout", "dedicated=batch"], &[]);

    let mut denials = 2;
    stub.misbehave(move |request| {
        denials -= i32::from(request.lists("nodes"));
        (request.lists("nodes") && denials >= 0).then_some(Answer::Status(403))
    });
    stub.delete_pod_unseen("finished");
    wait_for("a fourth list", || {
        stub.requests(|request| request.lists("nodes")).get(3).cloned().ok_or_else(String::new)
    });
    dashboard.shows(&[LIVE, "dedicated=batch"], &[]);
    assert!(!dashboard.transcript().contains("forbidden"));
}

#[test]
fn an_upgrade_of_the_server_is_followed() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "1.34.3"], &[]);
    stub.upgrade("v1.35.1-cloud.7");
    dashboard.shows(&[LIVE, "1.35.1", "checkout"], &["1.34.3"]);
}
