//! Pods whose owners are not the plain built-in controllers.

use serde_json::Value;

use crate::support::{Run, unpend};

fn fixes_in(file: &str) -> Vec<Value> {
    let report = unpend(&["explain", "-f", "owners/node.yaml", "-f", file, "-o", "json"]).json();
    assert_eq!(report["pods"][0]["code"], "label-unmatched");
    report["pods"][0]["fixes"].as_array().unwrap().clone()
}

/// The typo is still pointed out, and any command is for the node alone.
fn assert_leaves_owner_alone(fixes: &[Value]) {
    assert!(fixes[0]["summary"].as_str().unwrap().contains("pool=batch"), "{fixes:#?}");
    assert_eq!(fixes[0]["commands"], serde_json::json!([]));
    for command in fixes.iter().flat_map(|fix| fix["commands"].as_array().unwrap()) {
        assert!(command.as_str().unwrap().contains("label node"), "{command}");
    }
}

#[test]
fn a_fix_never_aims_at_a_namesake_of_the_owner_in_another_group() {
    let fixes = fixes_in("owners/namesake.yaml");
    assert_leaves_owner_alone(&fixes);
    assert!(fixes[0]["steps"][0].as_str().unwrap().contains("ml/job.batch.volcano.sh/fit"), "{fixes:#?}");
}

#[test]
fn a_pod_that_owns_the_stuck_one_is_never_replaced() {
    assert_leaves_owner_alone(&fixes_in("owners/owning-pod.yaml"));
}

fn apply(file: &str, options: &[&str]) -> Run {
    unpend(&[&["whatif", "-f", "owners/node.yaml", &format!("apply {file}")], options].concat())
}

fn pods_that_were(action: &str, report: &Value) -> Vec<String> {
    let decisions = report["trace"].as_array().unwrap().iter().filter(|decision| decision["action"] == action);
    decisions.map(|decision| decision["pod"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_cron_job_and_a_rollout_are_simulated() {
    for (file, placed) in [("owners/cron-job.yaml", 2), ("owners/rollout.yaml", 4)] {
        let run = apply(file, &["-o", "json"]);
        let counts = ["placed", "stuck"].map(|action| pods_that_were(action, &run.json()).len());
        assert_eq!((counts, run.code), ([placed, 1], 1), "{file}");
    }
}

#[test]
fn a_manifest_goes_into_the_namespace_of_the_option() {
    let run = apply("owners/rollout.yaml", &["-n", "shop", "-o", "json"]);
    let stuck = pods_that_were("stuck", &run.json());
    assert!(matches!(&stuck[..], [pod] if pod.starts_with("shop/api-")), "{stuck:?}");
    assert_eq!(run.code, 1);
}

#[test]
fn a_manifest_that_strands_pods_in_a_namespace_of_its_own_exits_1() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rollout.yaml");
    std::fs::write(&path, manifest("rollout").replace("{name: api}", "{name: api, namespace: other}")).unwrap();
    assert_eq!(apply(path.to_str().unwrap(), &["-n", "shop"]).code, 1);
}

fn manifest(name: &str) -> String {
    std::fs::read_to_string(crate::support::fixture(&format!("owners/{name}.yaml"))).unwrap()
}

#[test]
fn a_kind_with_a_pod_template_that_is_passed_over_is_named() {
    let alone = apply("owners/unknown-kind.yaml", &[]);
    assert!(alone.error().contains("games has a pod template"), "{}", alone.stderr);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("both.yaml");
    std::fs::write(&path, [manifest("unknown-kind"), manifest("cron-job")].join("---\n")).unwrap();
    let notes = apply(path.to_str().unwrap(), &["-o", "json"]).json()["summary"]["notes"].to_string();
    assert!(notes.contains("Fleet") && notes.contains("games"), "{notes}");
}

#[test]
fn a_snapshot_keeps_cron_jobs_and_rollouts() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.json.gz");
    let path = path.to_str().unwrap();
    let files = ["-f", "owners/node.yaml", "-f", "owners/cron-job.yaml", "-f", "owners/rollout.yaml"];
    assert_eq!(unpend(&[&["snapshot", path], &files[..]].concat()).code, 0);
    let trace = |input: &[&str]| {
        let steps = ["whatif", "scale rollout/api 6", "request cronjob/report cpu=1", "-o", "json"];
        unpend(&[&steps, input].concat()).json()["trace"].clone()
    };
    let expected = trace(&files);
    assert!(!expected.as_array().unwrap().is_empty());
    assert_eq!(trace(&["-f", path]), expected);
}
