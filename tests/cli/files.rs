//! `-f`, from the outside. The reader's own tests go through the formats and faults.

use std::fs;

use crate::support::{Run, command, fixture, unpend, unpend_with_input};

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

fn on(input: &str, args: &[&str]) -> Run {
    unpend_with_input(&[args, &["-f", "-"]].concat(), input.as_bytes())
}

fn asking(cpu: u32) -> String {
    format!("{{containers: [{{name: app, resources: {{requests: {{cpu: {cpu}}}}}}}]}}")
}

#[test]
fn a_workload_without_pods_is_judged_by_its_template() {
    let manifest = |cpu| {
        format!(
            "{NODE}\n---\n{{kind: Deployment, metadata: {{name: w}}, spec: {{template: {{spec: {}}}}}}}",
            asking(cpu)
        )
    };
    let run = on(&manifest(99), &["explain", "deploy/w", "-o", "json"]);
    assert_eq!((run.code, run.json()["pods"][0]["verdict"].as_str()), (1, Some("unschedulable")));
    assert!(run.json()["warnings"].to_string().contains("made from its template"));
    assert_eq!(on(&manifest(1), &["explain", "deploy/w"]).code, 0);
    let untargeted = on(&manifest(99), &["explain"]);
    assert!(
        untargeted.stdout.contains("To judge a template: unpend explain -n default deploy/w"),
        "{}",
        untargeted.stdout
    );
}

#[test]
fn a_pod_without_any_nodes_is_not_said_to_be_on_its_way() {
    let run = on(&format!("{{kind: Pod, metadata: {{name: p}}, spec: {}}}", asking(1)), &["explain"]);
    assert!(
        run.stdout.contains("1 pod Pending: can't be judged: the files hold no nodes")
            && !run.stdout.contains("on the way"),
        "{}",
        run.stdout
    );
}

#[test]
fn capacity_stands_in_for_allocatable() {
    let input = format!(
        "{}\n---\n{{kind: Pod, metadata: {{name: p}}, spec: {}}}",
        NODE.replace("allocatable", "capacity"),
        asking(1)
    );
    assert_eq!(on(&input, &["explain", "-o", "json"]).json()["pods"][0]["verdict"], "fits");
}

#[test]
fn the_annotation_alone_marks_a_mirror_pod() {
    let pod =
        "{kind: Pod, metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: abc}}, spec: {nodeName: spare}}";
    let run = on(&format!("{NODE}\n---\n{pod}"), &["whatif", "drain spare", "-o", "json"]);
    assert_eq!((run.code, &run.json()["summary"]["lost"]), (0, &serde_json::json!([])));
}

#[test]
fn a_taint_names_its_pools_and_counts_the_nodes_of_none() {
    let node = |name, labels| {
        format!(
            "{{kind: Node, metadata: {{name: {name}, labels: {{{labels}}}}}, spec: {{taints: [{{key: k, effect: NoSchedule}}]}}}}"
        )
    };
    let input = [node("a", "node-role.kubernetes.io/control-plane: ''"), node("b", "")].join("\n---\n");
    assert!(on(&input, &["taints"]).stdout.contains("control-plane; 1 node in no pool"));
    assert_eq!(on(&input, &["taints", "-o", "json"]).json()["taints"][0]["nodesWithoutPool"], 1);
}

#[test]
fn a_folder_is_titled_by_its_name_however_it_is_reached() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("incident");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("node.yaml"), NODE).unwrap();
    let output = command().current_dir(folder).args(["explain", "-f", "."]).output().unwrap();
    assert!(output.stdout.starts_with(b"incident "), "{output:?}");
}
