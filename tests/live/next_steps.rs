//! The commands of the next steps for the rebuilt reports, against a real API server that holds what they change.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, Unpend};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn run(plane: &ControlPlane, commands: &Value) {
    for command in list(commands) {
        let output = plane.shell(command.as_str().unwrap()).current_dir(plane.folder()).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

/// Without what the cluster of the dump wrote into it.
fn as_manifest(object: &Value) -> Value {
    let mut manifest = object.clone();
    let metadata = &object["metadata"];
    manifest["metadata"] = json!({ "name": metadata["name"], "namespace": metadata["namespace"] });
    manifest.as_object_mut().unwrap().remove("status");
    manifest
}

fn carry_out(plane: &ControlPlane, dump: &Value, step: &Value) {
    let stored = |path: &String| plane.api.request("GET", path, &Value::Null).map(|own| as_manifest(&own)).ok();
    let mut paths = Vec::new();
    for named in list(&step["operations"]).iter().map(|operation| &operation["object"]) {
        if let Some(namespace) = named["namespace"].as_str() {
            // It may be there already.
            plane.api.request("POST", "/api/v1/namespaces", &json!({ "metadata": { "name": namespace } })).ok();
        }
        let is_it = |own: &&Value| own["kind"] == named["kind"] && own["metadata"]["name"] == named["name"];
        // These are only ever deleted, if they are still there.
        let is_changed = !matches!(named["kind"].as_str(), Some("Pod" | "Job"));
        let object = list(&dump["items"]).iter().filter(|_| is_changed).find(is_it);
        paths.extend(object.map(|object| plane.api.create(&as_manifest(object))));
    }
    let before = paths.iter().map(stored).collect_vec();
    run(plane, &step["commands"]);
    assert!(paths.iter().map(stored).zip(&before).all(|(after, before)| after != *before), "{step:#}");
    run(plane, &step["undo"]);
    for (path, before) in paths.iter().zip(before).filter(|_| !list(&step["undo"]).is_empty()) {
        assert_eq!(stored(path), before, "{step:#}");
    }
    paths.iter().filter(|path| stored(path).is_some()).for_each(|path| plane.api.delete(path));
}

#[test]
#[ignore = "needs a control plane"]
fn each_changes_what_it_names_and_its_undo_takes_that_back() {
    let plane = ControlPlane::start();
    let reports = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/reports");
    let kubeconfig = plane.admin_kubeconfig();
    let mut changed = BTreeSet::new();
    for file in
        fs::read_dir(reports).unwrap().map(|entry| entry.unwrap().path()).filter(|own| own.extension().unwrap() == "gz")
    {
        let dump: Value = serde_json::from_reader(GzDecoder::new(File::open(&file).unwrap())).unwrap();
        let report = Unpend::without_kubeconfig().explain_stuck(&[
            "-f",
            file.to_str().unwrap(),
            "--kubeconfig",
            kubeconfig.to_str().unwrap(),
        ]);
        let fixes = list(&report["pods"]).iter().chain(list(&report["uncreated"])).flat_map(|own| list(&own["fixes"]));
        for step in fixes.filter(|fix| fix["simulated"] == false && !list(&fix["commands"]).is_empty()).unique() {
            carry_out(&plane, &dump, step);
            changed.insert(step["operations"][0]["object"]["kind"].as_str().unwrap().to_owned());
        }
    }
    for kind in ["CronJob", "DaemonSet", "Deployment", "MutatingWebhookConfiguration", "ResourceQuota"] {
        assert!(changed.contains(kind), "{kind} is not among {changed:?}");
    }
}
