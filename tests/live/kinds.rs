//! Kinds that hang, fail or are served in another version.

use serde_json::{Value, json};

use crate::harness::{Answer, LIVE, Stub, stuck_pod};

fn with_claim(name: &str) -> Value {
    let mut pod = stuck_pod(name);
    pod["spec"]["containers"][0]["resources"] = json!({});
    pod["spec"]["volumes"] = json!([{ "name": "data", "persistentVolumeClaim": { "claimName": "data" } }]);
    pod
}

fn pod<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["pods"].as_array().unwrap().iter().find(|pod| pod["name"] == name).unwrap()
}

#[test]
fn a_report_leaves_out_kinds_that_hang_and_are_not_needed_and_says_so() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let expected = unpend.explain_stuck(&[]);
    // More than are listed at once.
    let hangs = |path: &str| path.contains("resource.k8s.io") || path.contains("storage.k8s.io");
    stub.misbehave(move |request| hangs(&request.path).then_some(Answer::Silence));

    let report = unpend.explain_stuck(&[]);
    assert_eq!(report["pods"], expected["pods"]);
    let warnings = report["warnings"].as_array().unwrap();
    assert_eq!(warnings.len(), 9, "{warnings:?}");
    assert!(warnings.contains(&json!("resourceslices: no answer in time, so left out")), "{warnings:?}");
}

#[test]
fn a_verdict_waits_for_the_kinds_of_its_own_pod_and_no_others() {
    let stub = Stub::start();
    stub.put(&with_claim("archive"));
    stub.misbehave(|request| (request.resource() == "persistentvolumeclaims").then_some(Answer::Silence));
    let unpend = stub.unpend();
    unpend.dashboard(&["--open", "checkout"]).shows(&["dedicated=batch"], &[LIVE]);

    let report = unpend.explain_stuck(&["--request-timeout", "4s"]);
    assert_eq!(pod(&report, "checkout")["uncertain"], json!([]));
    assert_eq!(pod(&report, "archive")["uncertain"], json!(["persistentvolumeclaims: timed out after 4s of silence"]));
}

#[test]
fn the_dashboard_goes_live_without_a_kind_that_hangs() {
    let stub = Stub::start();
    stub.misbehave(|request| (request.resource() == "resourceslices").then_some(Answer::Silence));
    let unpend = stub.unpend();
    unpend.dashboard(&[]).shows(&[LIVE, "dedicated=batch", "resourceslices: no answer"], &[]);
}

#[test]
fn a_404_for_a_kind_that_the_cluster_has_makes_the_verdict_uncertain() {
    let stub = Stub::start();
    stub.put(&with_claim("archive"));
    let unpend = stub.unpend();
    assert_eq!(pod(&unpend.explain_stuck(&[]), "archive")["code"], "pvc-missing");

    let is_lost = |resource: &str| ["persistentvolumeclaims", "poddisruptionbudgets"].contains(&resource);
    stub.misbehave(move |request| is_lost(request.resource()).then_some(Answer::Status(404)));
    let report = unpend.explain_stuck(&[]);
    let archive = pod(&report, "archive");
    assert_ne!(archive["code"], "pvc-missing");
    assert!(archive["uncertain"].to_string().contains("persistentvolumeclaims: 404"), "{archive:#}");
    assert!(report["warnings"].to_string().contains("poddisruptionbudgets: 404"), "{report:#}");
}

#[test]
fn discovery_tells_another_version_from_none_and_its_own_failure_from_both() {
    let stub = Stub::start();
    let unpend = stub.unpend();
    let is_newest = |path: &str| path.starts_with("/apis/resource.k8s.io/v1/");
    stub.misbehave(move |request| is_newest(&request.path).then_some(Answer::Status(404)));
    assert_eq!(
        unpend.explain_stuck(&[])["warnings"],
        json!(["resourceclaims: served only as resource.k8s.io/v1beta1, which unpend can't read"])
    );
    assert_eq!(stub.requests(|request| request.path == "/apis/resource.k8s.io/v1beta2/deviceclasses").len(), 1);

    stub.misbehave(move |request| (is_newest(&request.path) || request.path == "/apis").then_some(Answer::Status(404)));
    let warnings = unpend.explain_stuck(&[])["warnings"].to_string();
    assert!(warnings.contains("resourceslices: 404"), "{warnings}");
}
