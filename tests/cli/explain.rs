//! `unpend explain`: the wording of causes, and the command around them.

use std::fmt::Write;
use std::fs;
use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Run, command, fixture, unpend, unpend_with_input};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// What a JSON report says about each pod and each missing replica, for a snapshot.
fn causes(run: &Run) -> String {
    let (report, mut out) = (run.json(), String::new());
    for pod in list(&report["pods"]) {
        let check = Some(text(&pod["scheduler"]["check"])).filter(|check| *check != "none");
        let marks = [Some(text(&pod["verdict"])), (pod["stuck"] == false).then_some("not stuck"), check];
        let marks = marks.into_iter().flatten().collect::<Vec<_>>().join(", ");
        writeln!(out, "{} ({marks}): {}\n    {}", text(&pod["name"]), text(&pod["summary"]), text(&pod["cause"]))
            .unwrap();
        for doubt in list(&pod["uncertain"]) {
            writeln!(out, "    Uncertain: {}", text(doubt)).unwrap();
        }
        if let Some(why) = pod["scheduler"]["explanation"].as_str() {
            writeln!(out, "    Scheduler: {why}").unwrap();
        }
    }
    for entry in list(&report["uncreated"]) {
        writeln!(out, "{} (not created): {}", text(&entry["name"]), text(&entry["cause"])).unwrap();
    }
    writeln!(out, "exit {}", run.code).unwrap();
    out
}

/// Explains each incident of a file in `fixtures/causes`, whose `prelude.yaml` gives the format.
fn incidents(topic: &str, format: &str, show: impl Fn(&Run) -> String) -> String {
    let read = |name: &str| fs::read_to_string(fixture(&format!("causes/{name}.yaml"))).unwrap();
    let (prelude, mut out) = (read("prelude"), String::new());
    for incident in read(topic).split("## ").skip(1) {
        let (title, items) = incident.split_once('\n').unwrap();
        let extra = title.split_once(" | ").into_iter().flat_map(|(_, args)| args.split(' '));
        let args: Vec<_> = ["explain", "-f", "-", "--all", "-o", format].into_iter().chain(extra).collect();
        let run = unpend_with_input(&args, format!("{prelude}{items}").as_bytes());
        assert_eq!(run.stderr, "", "{title}");
        writeln!(out, "## {title}\n{}", show(&run)).unwrap();
    }
    out
}

macro_rules! topics {
    ($($topic:ident),*) => {$(
        #[test]
        fn $topic() {
            insta::assert_snapshot!(incidents(stringify!($topic), "json", causes));
        }
    )*};
}

topics!(labels, taints, room, neighbours, storage, devices, preemption, queue, startup, uncreated, trust);

fn lines_with(run: &Run, words: &str) -> String {
    run.stdout.lines().filter(|line| line.contains(words)).flat_map(|line| [line.trim(), "\n"]).collect()
}

#[test]
fn who_is_evicted_or_why_no_one_is() {
    insta::assert_snapshot!(incidents("preemption", "text", |run| lines_with(run, "  Preempts ")));
}

#[test]
fn missing_replicas_have_a_row() {
    insta::assert_snapshot!(incidents("uncreated", "text", |run| lines_with(run, "not created:")));
}

#[test]
fn field_incidents() {
    let mut names: Vec<_> = fs::read_dir(fixture("field")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let mut out = String::new();
    for name in names.iter().map(|name| name.to_str().unwrap()) {
        let run = unpend(&["explain", "-f", &format!("field/{name}"), "-o", "json"]);
        writeln!(out, "## {name}\n{}", causes(&run)).unwrap();
    }
    insta::assert_snapshot!(out);
}

#[test]
fn the_demo_agrees_with_the_messages_on_its_pods() {
    let run = unpend(&["explain", "--demo", "-o", "json"]);
    let report = run.json();
    assert_eq!((text(&report["kubernetesVersion"]), list(&report["warnings"])), ("1.34.3", &[][..]));
    for pod in list(&report["pods"]).iter().filter(|pod| pod["node"].is_null() && pod["verdict"] != "gated") {
        let said = text(&pod["scheduler"]["message"]);
        assert_eq!(pod["scheduler"]["check"], "agrees", "{said}");
        assert!(
            said.starts_with(text(&pod["message"])) && said.ends_with(text(&pod["preemption"]["message"])),
            "{said}"
        );
    }
    insta::assert_snapshot!(causes(&run));
}

#[test]
fn a_whole_text_report() {
    insta::assert_snapshot!(unpend(&["explain", "-f", "field/volume-zone-node-full.yaml"]).stdout);
}

fn pod_names(run: &Run) -> Vec<String> {
    list(&run.json()["pods"]).iter().map(|pod| text(&pod["name"]).to_owned()).collect()
}

fn demo(args: &[&str]) -> Run {
    unpend(&[&["explain", "--demo", "-o", "json"], args].concat())
}

#[test]
fn a_workload_is_found_by_any_of_its_spellings() {
    for target in ["metrics-db-0", "po/metrics-db-0", "sts/metrics-db", "monitoring/statefulsets.apps/metrics-db"] {
        let run = demo(&[target]);
        let names = if target.ends_with("-0") { "metrics-db-0" } else { "metrics-db-0 metrics-db-1" };
        assert_eq!((run.code, pod_names(&run).join(" ").as_str()), (1, names), "{target}");
    }
}

#[test]
fn a_deployment_shows_the_pods_of_all_its_revisions() {
    let report = demo(&["deploy/recommender"]).json();
    let verdicts: Vec<_> = list(&report["pods"]).iter().map(|pod| text(&pod["verdict"])).collect();
    assert_eq!(verdicts, ["unschedulable", "running", "running", "running"]);
}

#[test]
fn a_healthy_target_or_namespace_exits_with_zero() {
    let healthy = demo(&["deploy/tokens"]);
    assert_eq!((healthy.code, pod_names(&healthy).len()), (0, 3));
    let quiet = unpend(&["explain", "--demo", "-n", "auth"]);
    assert_eq!(quiet.code, 0);
    assert!(quiet.stdout.contains("nothing is stuck"), "{}", quiet.stdout);
}

#[test]
fn a_namespace_narrows_what_is_shown_but_not_what_is_counted() {
    let (narrowed, alone) = (demo(&["-n", "monitoring"]), demo(&["metrics-db-0"]));
    assert_eq!((narrowed.code, pod_names(&narrowed)), (1, vec!["metrics-db-0".to_owned()]));
    assert_eq!(narrowed.json()["pods"][0]["cause"], alone.json()["pods"][0]["cause"]);
    assert_eq!(narrowed.json()["uncreated"], Value::Array(Vec::new()));
}

#[test]
fn an_unknown_name_is_an_error_that_suggests_the_nearest() {
    assert!(demo(&["deploy/chekout"]).error().ends_with("called deploy/chekout; did you mean shop/deploy/checkout?"));
    assert!(demo(&["deploy/checkout", "-n", "ml"]).error().contains("called deploy/checkout in namespace ml"));
}

#[test]
fn an_ambiguous_name_is_an_error_that_lists_the_choices() {
    let twins = b"{kind: Pod, apiVersion: v1, metadata: {name: db-0, namespace: blue}}\n---\n\
                  {kind: Pod, apiVersion: v1, metadata: {name: db-0, namespace: green}}";
    let run = unpend_with_input(&["explain", "-f", "-", "db-0"], twins);
    assert!(run.error().contains("blue/pod/db-0") && run.error().contains("green/pod/db-0"), "{}", run.stderr);
    assert_eq!(pod_names(&unpend_with_input(&["explain", "-f", "-", "green/db-0", "-o", "json"], twins)), ["db-0"]);
}

#[test]
fn every_format_gives_the_same_cause_and_exit_code() {
    let explain = |format| unpend(&["explain", "-f", "field/volume-zone-node-full.yaml", "-o", format]);
    let report = explain("json").json();
    let (yaml, markdown, plain) = (explain("yaml"), explain("markdown"), explain("text"));
    assert_eq!([yaml.code, markdown.code, plain.code], [1; 3]);
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml.stdout).unwrap(), report);

    for words in [text(&report["pods"][0]["cause"]), &plain.stdout, &markdown.stdout] {
        assert!(words.contains("in eu-west-1b") && words.contains("ip-10-0-2-41 is 1.3Gi short"), "{words}");
    }
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let mut explain = command();
    explain.args(["explain", "--demo", "--nodes", "-o", "json"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = explain.spawn().unwrap();
    // The report is several times what a pipe holds, so the program is still writing when this end closes.
    child.stdout.take().unwrap().read_exact(&mut [0; 1]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr).as_ref()), (Some(1), ""));
}
