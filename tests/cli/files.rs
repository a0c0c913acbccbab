//! `-f`, from the outside. The reader's own tests go through the formats and faults.

use std::fs;

use crate::support::{fixture, unpend, unpend_with_input};

const CLUSTER: &str = "files/cluster.yaml";
const NODE: &str = "{kind: Node, metadata: {name: spare}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 110}}}";

fn ledger(extra: &[&str], input: &str) -> serde_json::Value {
    let run = unpend_with_input(&[&["explain", "deploy/ledger", "-o", "json"], extra].concat(), input.as_bytes());
    run.json()["pods"][0].take()
}

#[test]
fn standard_input_gives_what_the_file_gives() {
    let from_file = ledger(&["-f", CLUSTER], "");
    assert_eq!((&from_file["verdict"], &from_file["scheduler"]["check"]), (&"unschedulable".into(), &"agrees".into()));
    assert_eq!(ledger(&["-f", "-"], &fs::read_to_string(fixture(CLUSTER)).unwrap()), from_file);
}

#[test]
fn several_files_make_one_cluster() {
    let pod = ledger(&["-f", CLUSTER, "-f", "-"], NODE);
    assert_eq!((&pod["verdict"], &pod["uncertain"]), (&"fits".into(), &serde_json::json!([])));
}

#[test]
fn a_pod_does_not_surely_fit_in_a_dump_that_lacks_pods() {
    let absent = "{kind: StatefulSet, metadata: {name: db}, status: {readyReplicas: 3}}";
    let pod = ledger(&["-f", CLUSTER, "-f", "-"], &format!("{NODE}\n---\n{absent}"));
    assert!(pod["uncertain"].to_string().contains("default/sts/db reports 3 ready, and they hold 0"), "{pod}");
}

#[test]
fn each_path_must_hold_objects() {
    let folder = tempfile::tempdir().unwrap();
    let error = |path| unpend(&["explain", "-f", CLUSTER, "-f", path]).error().to_owned();
    assert!(error("absent.yaml").ends_with("absent.yaml: no such file or folder; check the path"));
    assert!(error(folder.path().to_str().unwrap()).contains("no Kubernetes objects found"));
    assert!(error("-").contains("standard input: no Kubernetes objects found"));
}

#[test]
fn a_scheduler_config_is_one_document() {
    let config = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n\
        profiles: [{plugins: {multiPoint: {disabled: [{name: TaintToleration}]}}}]\n";
    let arguments = ["-f", CLUSTER, "--scheduler-config", "-"];
    assert_eq!(ledger(&arguments, config)["verdict"], "fits");
    let twice =
        unpend_with_input(&[&["explain"], &arguments[..]].concat(), format!("{config}---\n{config}").as_bytes());
    assert!(twice.error().ends_with("standard input, line 5: expected exactly one JSON or YAML document"));
}
