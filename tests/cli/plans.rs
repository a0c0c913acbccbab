//! `whatif`, `risks`, and the fixes in `explain`.

use serde_json::{Value, json};

use crate::support::{Run, unpend};

fn on(incident: &str, args: &[&str]) -> Run {
    unpend(&[args, &["-f", &format!("field/{incident}.yaml")]].concat())
}

fn fixes(incident: &str) -> Vec<Value> {
    on(incident, &["explain", "-o", "json"]).json()["pods"][0]["fixes"].as_array().unwrap().clone()
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

#[test]
fn each_field_incident_leads_with_its_known_fix_and_the_steps_of_every_fix_clear_it() {
    for (incident, first) in [
        (
            "cpu-missing-milli-suffix",
            "cpu request of keeper to 100m and the cpu limit of keeper to 500m, then delete keeper-0",
        ),
        ("daemonset-node-at-max-pods", "Move shop/web-"),
        ("gpu-not-advertised", "Repair kube-system/ds/gpu-device-plugin"),
        ("init-container-dominates", "cpu request of migrate to 1600m"),
        ("label-value-empty-vs-true", "select node-role.kubernetes.io/control-plane=true"),
        ("local-volume-node-gone", "Bring node worker-3 back"),
        ("memory-fragmentation", "Move media/thumbnailer-d8wxq8zks-pjvmw (1Gi) off worker-1"),
        ("no-default-storage-class", "StorageClass gp3"),
        ("repelled-by-other-pods", "Add 1 node"),
        ("rollout-own-anti-affinity", "maxUnavailable=1"),
        ("selector-and-affinity-disjoint", "drop the node affinity"),
        ("spread-cordoned-empty-zone", "Uncordon ip-10-0-3-26"),
        ("spread-counts-old-revision", "maxUnavailable=1"),
        ("volume-zone-node-full", "Move media/resizer-cg44zqt9r-fkdwz (3Gi) off ip-10-0-2-41; it fits ip-10-0-3-26"),
    ] {
        let fixes = fixes(incident);
        assert!(fixes[0]["summary"].as_str().unwrap().contains(first), "{incident}: {:#}", fixes[0]);
        for fix in fixes.iter().filter(|fix| fix["simulated"] == true) {
            let run = on(incident, &[&["whatif"], &strings(&fix["steps"])[..]].concat());
            assert_eq!((run.code, &fix["frees"]), (0, &json!(1)), "{incident}: {}{}", run.stdout, run.stderr);
        }
    }
}

#[test]
fn commands_are_aimed_at_the_owner_and_data_loss_comes_last_with_a_warning() {
    assert_eq!(
        strings(&fixes("rollout-own-anti-affinity")[0]["commands"]),
        [r#"kubectl -n shop patch deploy/checkout -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}'"#]
    );
    let last = fixes("local-volume-node-gone").pop().unwrap();
    assert!(strings(&last["sideEffects"])[0].starts_with("DATA LOSS"), "{last:#}");
    assert!(fixes("daemonset-node-at-max-pods").iter().all(|fix| !fix["steps"].to_string().contains("add ")));
}

#[test]
fn tempting_changes_that_fail_are_named() {
    for (incident, words) in [
        (
            "spread-counts-old-revision",
            "matchLabelKeys=pod-template-hash on the node spread: the rollout stalls again, at 2 of 5",
        ),
        ("rollout-own-anti-affinity", "the old pods keep the rule"),
        ("repelled-by-other-pods", "the selector of db/deploy/orders-exporter can't be changed"),
        ("memory-fragmentation", "PDB shop/sessions needs 1 ready pod"),
    ] {
        let report = on(incident, &["explain"]).stdout;
        assert!(report.lines().any(|line| line.contains("Won't help") && line.contains(words)), "{report}");
    }
}

#[test]
fn whatif_traces_a_drain_and_lists_what_is_stuck_at_the_end() {
    let run = on("memory-fragmentation", &["whatif", "drain worker-1", "-o", "json"]);
    let report = run.json();
    let trace: Vec<_> =
        report["trace"].as_array().unwrap().iter().map(|entry| json!([entry["action"], entry["node"]])).collect();
    let expected =
        json!([["evicted", "worker-1"], ["evicted", "worker-1"], ["placed", "worker-3"], ["blocked", "worker-1"]]);
    assert_eq!((run.code, json!(trace)), (1, expected));
    assert_eq!(report["summary"]["lost"], json!(["db/timeseries-pgmvr"]));
    assert_eq!([&report["schemaVersion"], &report["pods"][0]["verdict"]], [&json!(1), &json!("unschedulable")]);
}

#[test]
fn whatif_applies_a_manifest_that_is_not_in_the_cluster() {
    let run = on("cpu-missing-milli-suffix", &["whatif", "apply incidents/host-port.yaml", "-v"]);
    assert!(run.stdout.contains("3 added") && run.stdout.contains("NodePorts"), "{}", run.stdout);
}

#[test]
fn a_bad_step_is_one_line_that_names_it() {
    let error = |steps: &[&str]| on("memory-fragmentation", &[&["whatif"], steps].concat()).error().to_owned();
    assert_eq!(
        error(&["drain wroker-1"]),
        r#"unpend: step 'drain wroker-1': "wroker-1" is not a node in this cluster; did you mean "worker-1"?"#
    );
    assert!(error(&["drain", "worker-1"]).ends_with("(put each step in quotes)"));
    assert!(error(&["apply absent.yaml"]).contains("absent.yaml"));
}

#[test]
fn the_demo_has_every_kind_of_risk_and_its_steps_bring_each_about() {
    let run = unpend(&["risks", "--demo", "-o", "json"]);
    let risks = run.json()["risks"].as_array().unwrap().clone();
    assert_eq!(run.code, 0);
    for kind in ["restart", "rollout", "autoscaler", "zone", "drain"] {
        let risk = risks.iter().find(|risk| risk["kind"] == kind).unwrap_or_else(|| panic!("no {kind}"));
        let report = unpend(&[&["whatif", "--demo", "-o", "json"], &strings(&risk["steps"])[..]].concat()).json();
        let harms = ["newlyStuck", "blocked", "lost", "refused", "notCreated"]
            .map(|harm| report["summary"][harm].as_array().unwrap().len());
        assert_ne!(harms, [0; 5], "{risk:#}");
    }
}
