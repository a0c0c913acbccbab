//! Queues, on recordings of the real Kueue and Volcano, and the gangs of other schedulers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, fixture, items, text, unpend, unpend_with_input};

/// What the real program has decided.
#[derive(Deserialize)]
struct Recording {
    /// Those that wait, or whose pods do.
    groups: BTreeMap<String, Standing>,
    /// Made one on top of the other.
    changes: Vec<Change>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Standing {
    state: String,
    /// Each a kind, with the flavor, the resource and the amount short where the program told them.
    causes: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Change {
    what: String,
    finish: Vec<String>,
    apply: Vec<Value>,
    admitted: BTreeSet<String>,
    evicted: BTreeSet<String>,
}

fn read<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_reader(GzDecoder::new(File::open(fixture(&format!("queues/{name}.json.gz"))).unwrap())).unwrap()
}

fn recordings() -> BTreeMap<String, Recording> {
    let names = fs::read_dir(fixture("queues")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let cases = names.filter_map(|name| Some(name.strip_suffix(".expected.json.gz")?.to_owned()));
    let all: BTreeMap<_, _> = cases.map(|case| (case.clone(), read(&format!("{case}.expected")))).collect();
    assert!(!all.is_empty());
    all
}

fn on(case: &str, arguments: &[&str]) -> Run {
    unpend(&[arguments, &["-f", &format!("queues/{case}.json.gz")]].concat())
}

fn explain(case: &str) -> Value {
    on(case, &["explain", "-A", "-o", "json"]).json()
}

fn explain_objects(objects: &[Value]) -> Run {
    unpend_with_input(&["explain", "-A", "-o", "json", "-f", "-"], objects.iter().join("\n").as_bytes())
}

fn objects_of(case: &str) -> Vec<Value> {
    items(&read::<Value>(case)["items"]).cloned().collect()
}

fn standings(report: &Value) -> BTreeMap<String, Standing> {
    let cause = |cause: &Value| {
        let fields: &[_] = match text(&cause["kind"]) {
            "nodes" => &[],
            "overcommit" => &["resource"],
            _ => &["flavor", "resource", "short"],
        };
        let word = |value: &Value| value.as_f64().map_or_else(|| text(value).to_owned(), |own| own.round().to_string());
        ["kind"].iter().chain(fields).map(|field| word(&cause[field])).filter(|word| !word.is_empty()).join(" ")
    };
    let standing = |group: &Value| {
        let causes = items(&group["causes"]).map(cause).collect();
        let name = format!("{}/{}", text(&group["namespace"]), text(&group["name"]));
        (name, Standing { state: text(&group["state"]).to_owned(), causes })
    };
    items(&report["groups"]).map(standing).collect()
}

#[test]
fn states_causes_and_amounts_agree_with_the_real_programs_with_events_and_without() {
    for (case, recording) in recordings() {
        assert_eq!(standings(&explain(&case)), recording.groups, "{case}");
        let silent = objects_of(&case).into_iter().filter(|object| object["kind"] != "Event").collect_vec();
        assert_eq!(standings(&explain_objects(&silent).json()), recording.groups, "{case}");
    }
}

#[test]
fn what_if_admits_and_evicts_whom_the_real_programs_did() {
    let folder = TempDir::new().unwrap();
    let jobs = |list: &Value| -> BTreeSet<String> {
        let without_kind = |job: &str| job.split('/').collect_tuple().map(|(space, _, name)| format!("{space}/{name}"));
        items(list).map(|job| without_kind(text(job)).unwrap()).collect()
    };
    for (case, recording) in recordings() {
        let (mut steps, mut admitted, mut evicted) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (number, change) in recording.changes.into_iter().enumerate() {
            steps.extend(change.finish.iter().map(|job| format!("finish {job}")));
            if !change.apply.is_empty() {
                let path = folder.path().join(format!("{number}.json"));
                fs::write(&path, change.apply.iter().join("\n")).unwrap();
                steps.push(format!("apply {}", path.display()));
            }
            admitted.extend(change.admitted);
            evicted.extend(change.evicted);
            let arguments = ["whatif", "-o", "json"].into_iter().chain(steps.iter().map(String::as_str)).collect_vec();
            let summary = on(&case, &arguments).json()["summary"].take();
            let outcome = (jobs(&summary["admittedJobs"]), jobs(&summary["evictedJobs"]));
            assert_eq!(outcome, (admitted.clone(), evicted.clone()), "{case}: {}", change.what);
        }
    }
}

#[test]
fn causes_and_fixes_in_words() {
    let describe = |case: &String| {
        let report = explain(case);
        let group = |group: &Value| {
            let state = if group["stuck"] == true { "stuck" } else { "waits" };
            let fixes = items(&group["fixes"]).map(|fix| format!("\n    {}", text(&fix["summary"]))).join("");
            format!("  {} {state}: {}{fixes}", text(&group["workload"]), text(&group["summary"]))
        };
        format!("{case}\n{}", items(&report["groups"]).map(group).join("\n"))
    };
    insta::assert_snapshot!(recordings().keys().filter(|case| !case.contains("random")).map(describe).join("\n"));
}

#[test]
fn only_a_job_that_would_never_start_is_stuck() {
    for (case, code) in [
        ("kueue-quota-used-up", 0),
        ("kueue-gated-pod-group", 0),
        ("kueue-strict-fifo", 0),
        ("kueue-above-maximum", 1),
        ("kueue-stopped-queues", 1),
        ("volcano-lower-share-first", 0),
        ("volcano-share-deadlock", 1),
    ] {
        assert_eq!([on(case, &["explain"]).code, on(case, &["queues"]).code], [code; 2], "{case}");
    }
    let report = explain("kueue-quota-used-up");
    assert_eq!([&report["uncreated"][0]["name"], &report["uncreated"][0]["code"]], ["finetune", "job-queued"]);
}

#[test]
fn the_report_shows_quota_holders_and_the_line() {
    insta::assert_snapshot!(
        ["kueue-reclaim-would-borrow", "volcano-share-deadlock"].map(|own| on(own, &["queues"]).stdout).join("\n")
    );
    assert!(on("kueue-quota-used-up", &["queues", "vison"]).error().contains("there are vision"));
    assert_eq!(unpend(&["queues", "-f", "field/memory-fragmentation.yaml", "-o", "json"]).json()["queues"], json!([]));
}

#[test]
fn a_snapshot_keeps_the_answers_and_so_does_a_redacted_one() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("saved.json.gz");
    let path = path.to_str().unwrap();
    let nameless = |report: &Value| {
        let one = |group: &Value| {
            let causes = items(&group["causes"]).map(|cause| format!("{} {}", cause["kind"], cause["short"]));
            let doubts = items(&group["uncertain"]).count();
            format!("{} {} {doubts} {}", group["state"], group["stuck"], causes.sorted().join(" "))
        };
        items(&report["groups"]).map(one).sorted().collect_vec()
    };
    for case in recordings().keys() {
        let saved = |flags: &[&str]| {
            assert_eq!(on(case, &[&["snapshot", path], flags].concat()).code, 0);
            unpend(&["explain", "-A", "-o", "json", "-f", path]).json()
        };
        let original = explain(case);
        assert_eq!(saved(&[])["groups"], original["groups"], "{case}");
        let redacted = saved(&["--redact"]);
        assert_eq!(nameless(&redacted), nameless(&original), "{case}");
        assert!(!redacted.to_string().contains("vision"), "{case}");
    }
}

fn what_if(case: &str, steps: &[&str]) -> Run {
    on(case, &[&["whatif", "-o", "json"], steps].concat())
}

#[test]
fn steps_edit_a_queue_and_move_and_finish_a_job() {
    for (step, is_admitted) in [
        ("queue vision quota nvidia.com/gpu=21", false),
        ("queue vision quota a100:nvidia.com/gpu=22", true),
        ("finish job/pretrain", true),
        ("requeue job/finetune priority=1000", false),
        ("requeue job/pretrain active=false", true),
    ] {
        let expected = Vec::from_iter(is_admitted.then_some("vision/job/finetune"));
        assert_eq!(
            what_if("kueue-quota-used-up", &[step]).json()["summary"]["admittedJobs"],
            json!(expected),
            "{step}"
        );
    }
    let steps = ["requeue job/finetune priority=1000", "queue vision preempt LowerPriority"];
    assert_eq!(what_if("kueue-quota-used-up", &steps).json()["summary"]["evictedJobs"], json!(["vision/job/ablation"]));
    let smaller = what_if("kueue-lending-limit", &["requeue job/finetune size=1"]).json();
    assert_eq!(smaller["summary"]["admittedJobs"], json!(["vision/job/finetune"]));
    for (step, cause) in [
        ("queue visoin quota cpu=1", "vision"),
        ("queue vision quota t4:cpu=1", "a100:cpu"),
        ("queue vision borrowing-limit cpu=1", "no cohort"),
        ("queue vision strategy fifo", "StrictFIFO"),
        ("requeue job/pretrain queue=other", "has its quota already"),
        ("requeue job/finetune size=-1", "-1"),
        ("finish job/fintune", "finetune"),
    ] {
        let run = what_if("kueue-quota-used-up", &[step]);
        assert!(run.error().contains(cause), "{step}: {}", run.stderr);
    }
}

fn gpu_containers(gpus: usize) -> Value {
    json!([{ "name": "main", "resources": { "limits": { "nvidia.com/gpu": gpus }, "requests": { "nvidia.com/gpu": gpus } } }])
}

#[test]
fn a_submitted_job_starts_waits_or_is_stuck() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("job.json");
    for (gpus, queue, expected) in
        [(2, "gpu", (0, 1, 1)), (4, "gpu", (0, 0, 0)), (17, "gpu", (1, 0, 0)), (1, "gp", (1, 0, 0))]
    {
        let job = json!({
            "apiVersion": "batch/v1", "kind": "Job",
            "metadata": { "name": "sweep", "namespace": "vision", "labels": { "kueue.x-k8s.io/queue-name": queue } },
            "spec": { "template": { "spec": { "containers": gpu_containers(gpus) } } },
        });
        fs::write(&path, job.to_string()).unwrap();
        let run = what_if("kueue-quota-used-up", &[&format!("submit {}", path.display())]);
        let count = |field: &str| items(&run.json()["summary"][field]).count();
        assert_eq!((run.code, count("admittedJobs"), count("added")), expected, "{gpus} in {queue}: {}", run.stdout);
    }
}

#[test]
fn settings_that_are_not_modelled_make_the_answer_uncertain() {
    let mut objects = objects_of("volcano-share-deadlock");
    let config = objects.iter_mut().find(|object| object["kind"] == "ConfigMap").unwrap();
    let settings = &mut config["data"]["volcano-scheduler.conf"];
    *settings = text(settings).replace("allocate,", "allocate, reclaim,").into();
    let doubts = |objects: &[Value]| explain_objects(objects).json()["groups"][0]["uncertain"].to_string();
    assert!(doubts(&objects).contains("the reclaim action"), "{}", doubts(&objects));
    objects.retain(|object| object["kind"] != "ConfigMap");
    assert!(doubts(&objects).contains("default"), "{}", doubts(&objects));
}

/// Two nodes of 8 GPUs, and a gang of `size` pods of 6 each.
fn gang(system: &str, size: usize) -> Vec<Value> {
    let room = json!({ "cpu": "64", "memory": "256Gi", "pods": "110", "nvidia.com/gpu": "8" });
    let node = |name| json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name }, "status": { "allocatable": room } });
    let mut pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "namespace": "ml" },
        "spec": { "containers": gpu_containers(6) }, "status": { "phase": "Pending" },
    });
    let object = |version: &str, kind: &str, spec: Value| {
        Some(
            json!({ "apiVersion": version, "kind": kind, "metadata": { "name": "train", "namespace": "ml" }, "spec": spec }),
        )
    };
    let policy = json!({ "gang": { "minCount": size } });
    let group = match system {
        "coscheduling" => {
            pod["metadata"]["labels"] = json!({ "scheduling.x-k8s.io/pod-group": "train" });
            object("scheduling.x-k8s.io/v1alpha1", "PodGroup", json!({ "minMember": size }))
        }
        "kubernetes 1.35" => {
            pod["spec"]["workloadRef"] = json!({ "name": "train", "podGroup": "workers" });
            object(
                "scheduling.k8s.io/v1alpha1",
                "Workload",
                json!({ "podGroups": [{ "name": "workers", "policy": policy }] }),
            )
        }
        "kubernetes 1.36" => {
            pod["spec"]["schedulingGroup"] = json!({ "podGroupName": "train" });
            object("scheduling.k8s.io/v1alpha2", "PodGroup", json!({ "schedulingPolicy": policy }))
        }
        "kai" => {
            pod["spec"]["schedulerName"] = "kai-scheduler".into();
            pod["metadata"]["annotations"] = json!({ "pod-group-name": "train" });
            object("scheduling.run.ai/v2alpha2", "PodGroup", json!({ "minMember": size, "queue": "research" }))
        }
        _ => {
            let groups = json!([{ "name": "workers", "minMember": size }]).to_string();
            pod["spec"]["schedulerName"] = "yunikorn".into();
            pod["metadata"]["labels"] = json!({ "yunikorn.apache.org/app-id": "train" });
            pod["metadata"]["annotations"] = json!({ "yunikorn.apache.org/task-groups": groups });
            None
        }
    };
    let member = |number| {
        pod["metadata"]["name"] = format!("train-{number}").into();
        pod.clone()
    };
    ["a", "b"].map(node).into_iter().chain(group).chain((0..size).map(member)).collect()
}

#[test]
fn no_member_of_a_gang_that_does_not_fit_is_said_to_fit() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("saved.json.gz");
    let path = path.to_str().unwrap();
    for system in ["coscheduling", "kubernetes 1.35", "kubernetes 1.36", "kai", "yunikorn"] {
        let objects = gang(system, 3);
        unpend_with_input(&["snapshot", path, "--redact", "-f", "-"], objects.iter().join("\n").as_bytes());
        for run in [explain_objects(&objects), unpend(&["explain", "-A", "-o", "json", "-f", path])] {
            let report = run.json();
            let group = items(&report["groups"]).exactly_one().unwrap_or_else(|_| panic!("{system}: {report:#}"));
            assert!(system.starts_with(text(&group["system"])));
            assert_eq!((run.code, &group["minimum"], &group["wouldFit"]), (1, &json!(3), &json!(2)), "{system}");
            for pod in items(&report["pods"]) {
                assert_eq!([&pod["code"], &pod["verdict"]], ["gang-too-large", "unschedulable"], "{system}");
            }
        }
        assert_eq!(explain_objects(&gang(system, 2)).json()["groups"][0]["causes"], json!([]), "{system}");
        let incomplete = explain_objects(&objects[..objects.len() - 1]).json();
        // YuniKorn makes placeholders for the members that are yet to come.
        let expected = if system == "yunikorn" { Value::Null } else { json!("members") };
        assert_eq!(incomplete["groups"][0]["causes"][0]["kind"], expected, "{system}");
    }
}

#[test]
fn what_if_places_a_gang_whole_or_not_at_all() {
    let input = gang("coscheduling", 3).iter().join("\n");
    for (step, freed) in [("label a rack=1", 0), ("add 1 nodes like a", 3)] {
        let report = unpend_with_input(&["whatif", step, "-o", "json", "-f", "-"], input.as_bytes()).json();
        assert_eq!(items(&report["summary"]["freed"]).count(), freed, "{step}");
    }
}
