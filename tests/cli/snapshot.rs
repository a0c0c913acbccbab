//! `unpend snapshot`, and reading what it saves.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::recordings;
use crate::recordings::recording::{CLUSTER_FILE, Expected};
use crate::support::{fixture, unpend};

fn save(folder: &TempDir, source: &Path, flags: &[&str]) -> PathBuf {
    let path = folder.path().join("saved.json.gz");
    let run = unpend(&[&["snapshot", path.to_str().unwrap(), "-f", source.to_str().unwrap()], flags].concat());
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    path
}

fn explain(path: &Path) -> Value {
    unpend(&["explain", "--nodes", "-o", "json", "-f", path.to_str().unwrap()]).json()
}

/// A report without its names, and so without its order.
fn verdicts(report: &Value) -> Vec<String> {
    let each = |list: &Value, pick: &dyn Fn(&Value) -> Value| {
        list.as_array().into_iter().flatten().map(|entry| pick(entry).to_string()).sorted().collect_vec()
    };
    let node = |node: &Value| json!([each(&node["rejections"], &|found| found["plugin"].clone()), node["scores"]]);
    let count = |list: &Value| json!(list.as_array().map(Vec::len));
    each(&report["pods"], &|pod| {
        let victims = each(&pod["preemption"]["candidates"], &|candidate| count(&candidate["victims"]));
        json!([
            pod["verdict"],
            pod["scheduler"]["check"],
            count(&pod["uncertain"]),
            each(&pod["nodes"], &node),
            victims
        ])
    })
}

#[test]
fn a_snapshot_gives_the_same_report_with_the_same_ages() {
    let (folder, source) = (TempDir::new().unwrap(), fixture("files/cluster.yaml"));
    let saved = save(&folder, &source, &[]);
    assert_eq!(explain(&saved)["pods"], explain(&source)["pods"]);
    let text = unpend(&["explain", "-f", saved.to_str().unwrap()]).stdout;
    assert!(text.contains("14m"), "{text}");
}

#[test]
fn redaction_changes_no_verdict_of_an_incident() {
    let folder = TempDir::new().unwrap();
    let incidents = fs::read_dir(fixture("field")).unwrap().map(|entry| entry.unwrap().path());
    for source in incidents.chain([fixture("files/cluster.yaml")]) {
        let (plain, redacted) = (explain(&source), explain(&save(&folder, &source, &["--redact"])));
        assert_ne!(redacted["pods"], plain["pods"]);
        assert_eq!(verdicts(&redacted), verdicts(&plain), "{}", source.display());
    }
}

#[test]
fn redaction_changes_no_recorded_verdict() {
    let folder = TempDir::new().unwrap();
    // A scheduler's configuration names labels and resources, which no longer match once they are redacted.
    for recording in recordings::all().iter().filter(|recording| !recording.join("scheduler.json").exists()) {
        let (expected, source) = (Expected::read(recording), recording.join(CLUSTER_FILE));
        let explain =
            |path: &Path| unpend(&expected.arguments(recording, path).iter().map(String::as_str).collect_vec());
        let redacted = explain(&save(&folder, &source, &["--redact"]));
        assert_eq!(verdicts(&redacted.json()), verdicts(&explain(&source).json()), "{}", recording.display());
    }
}

#[test]
fn a_failure_leaves_the_earlier_snapshot_alone() {
    let folder = TempDir::new().unwrap();
    let saved = save(&folder, &fixture("files/cluster.yaml"), &[]);
    let before = fs::read(&saved).unwrap();
    assert!(unpend(&["snapshot", saved.to_str().unwrap(), "-f", "absent.yaml"]).error().contains("absent.yaml"));
    assert!(unpend(&["snapshot", "-", "--demo"]).error().contains("name a file"));
    assert_eq!(fs::read(&saved).unwrap(), before);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
