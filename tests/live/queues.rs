//! Recordings of Kueue and Volcano, loaded into a real API server. Neither program runs.

use std::fs::File;

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, LIVE, wait_for};

fn load(case: &str) -> ControlPlane {
    let path = format!("{}/tests/fixtures/queues/{case}.json.gz", env!("CARGO_MANIFEST_DIR"));
    let dump: Value = serde_json::from_reader(GzDecoder::new(File::open(path).unwrap())).unwrap();
    let mut objects = dump["items"].as_array().unwrap().clone();
    objects.retain(|object| object["kind"] != "Event" && object["kind"] != "Namespace");
    let plane = ControlPlane::start();
    let custom = objects.iter().filter(|own| own["apiVersion"].as_str().unwrap().contains('.'));
    for object in custom.unique_by(|object| object["kind"].clone()) {
        let [version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap());
        let is_global = object["metadata"]["namespace"].is_null();
        let install = if is_global { ControlPlane::install_global_kind } else { ControlPlane::install_kind };
        install(&plane, version, kind, &format!("{}s", kind.to_lowercase()));
    }
    for object in &mut objects {
        object["metadata"]["resourceVersion"].take();
        if object["kind"] == "Job" {
            // Its selector names the uid that it had.
            object["spec"]["manualSelector"] = true.into();
        }
    }
    plane.api.load(&objects);
    plane
}

/// The first group that waits, as the administrator sees it.
fn group(plane: &ControlPlane) -> Value {
    let kubeconfig = plane.admin_kubeconfig();
    let outcome = plane.unpend("viewer").run(&["explain", "-o", "json", "--kubeconfig", kubeconfig.to_str().unwrap()]);
    serde_json::from_str::<Value>(&outcome.stdout).unwrap()["groups"][0].take()
}

fn run(plane: &ControlPlane, commands: &Value) {
    let script = commands.as_array().unwrap().iter().map(|command| command.as_str().unwrap()).join(" && ");
    assert!(!script.is_empty() && plane.shell(&script).status().unwrap().success(), "{script}");
}

fn fix(plane: &ControlPlane, words: &str) -> Value {
    let group = group(plane);
    let mut fixes = group["fixes"].as_array().unwrap().iter();
    fixes.find(|fix| fix["summary"].as_str().unwrap().contains(words)).unwrap_or_else(|| panic!("{group:#}")).clone()
}

#[test]
#[ignore = "needs a control plane"]
fn the_shipped_role_sees_the_queues_and_the_printed_raise_is_enough() {
    for (case, cause, words) in [
        ("kueue-quota-used-up", "quota", "raise the quota"),
        ("kueue-lending-limit", "quota", "raise the"),
        ("volcano-capability-no-pods", "capability", "raise the capability"),
    ] {
        let plane = load(case);
        plane.bind_role(&ControlPlane::shipped_role());
        let unpend = plane.unpend("viewer");
        let queues: Value = serde_json::from_str(&unpend.run(&["queues", "-o", "json"]).stdout).unwrap();
        let waiting = queues["queues"].as_array().unwrap().iter().find_map(|queue| queue["waiting"].get(0)).unwrap();
        assert_eq!((&waiting["causes"][0]["kind"], &waiting["uncertain"]), (&json!(cause), &json!([])), "{case}");

        let dashboard = unpend.dashboard(&[]);
        dashboard.shows(&[LIVE, "Queues", words], &[]);
        let fix = fix(&plane, words);
        run(&plane, &fix["commands"]);
        assert_eq!(group(&plane)["causes"], json!([]), "{case}");
        dashboard.shows(&[LIVE], &[words]);
        run(&plane, &fix["undo"]);
        assert_eq!(group(&plane)["causes"], waiting["causes"], "{case}");
    }
}

#[test]
#[ignore = "needs a control plane"]
fn with_the_queues_forbidden_it_says_what_it_cannot_see() {
    for (case, field, words) in [
        ("kueue-quota-used-up", "uncreated", "whether its turn will come is unknown"),
        ("volcano-share-deadlock", "pods", "forbidden"),
    ] {
        let plane = load(case);
        let mut role = ControlPlane::shipped_role();
        let is_of_queues = |rule: &Value| ["kueue", "volcano"].iter().any(|own| rule.to_string().contains(own));
        role["rules"].as_array_mut().unwrap().retain(|rule| !is_of_queues(rule));
        plane.bind_role(&role);
        let first = wait_for("the kinds to be refused", || {
            let outcome = plane.unpend("viewer").run(&["explain", "-o", "json"]);
            let first = serde_json::from_str::<Value>(&outcome.stdout).unwrap()[field][0].take();
            if first.to_string().contains(words) { Ok(first) } else { Err(outcome.stdout) }
        });
        assert_ne!(first["verdict"], "fits", "{case}");
    }
}
