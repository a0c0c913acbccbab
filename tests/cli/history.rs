//! What changed. Each story is a dump of a real control plane, taken after kubectl had made some changes, most harmless.

use std::fs;

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, fixture, items, unpend, unpend_with_input};

fn stories() -> Vec<String> {
    let names = fs::read_dir(fixture("stories")).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.to_str().unwrap().trim_end_matches(".json.gz").to_owned()).sorted().collect()
}

fn on(story: &str, arguments: &[&str]) -> Run {
    unpend(&[arguments, &["-f", &format!("stories/{story}.json.gz")]].concat())
}

/// The first that is stuck.
fn subject(report: &Value) -> &Value {
    items(&report["pods"]).chain(items(&report["uncreated"])).next().unwrap_or(&Value::Null)
}

#[test]
fn the_changes_to_blame_and_the_first_fix() {
    let tell = |story: String| {
        let report = on(&story, &["explain"]).stdout;
        let is_wanted = |line: &&str| ["Changed", "Fix 1", "rollout undo"].iter().any(|own| line.contains(own));
        format!("{story}\n{}", report.lines().filter(is_wanted).join("\n"))
    };
    insta::assert_snapshot!(stories().into_iter().map(tell).join("\n"));
}

#[test]
fn triggers_in_json_name_the_object_the_time_and_the_writer() {
    let report = on("requests-raised", &["explain", "-o", "json"]).json();
    let [trigger] = &subject(&report)["triggers"].as_array().unwrap()[..] else { panic!("{report:#}") };
    let fields = ["kind", "namespace", "name", "by", "role"].map(|name| trigger[name].as_str().unwrap());
    assert_eq!(fields, ["Deployment", "shop", "web", "kubectl-set", "cause"]);
    assert_eq!(trigger["time"], subject(&report)["created"]);
    let fix = &subject(&report)["fixes"][0];
    assert_eq!((&fix["steps"], &fix["operations"][0]["revision"]), (&json!(["rollback shop/deploy/web 1"]), &json!(1)));
}

#[test]
fn a_snapshot_blames_the_same_changes_and_so_does_a_redacted_one() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("saved.json.gz");
    let path = path.to_str().unwrap();
    let nameless =
        |triggers: &Value| items(triggers).map(|own| json!([own["kind"], own["role"], own["time"]])).collect_vec();
    for story in stories() {
        let saved = |flags: &[&str]| {
            assert_eq!(on(&story, &[&["snapshot", path], flags].concat()).code, 0);
            subject(&unpend(&["explain", "-o", "json", "-f", path]).json())["triggers"].clone()
        };
        let original = subject(&on(&story, &["explain", "-o", "json"]).json())["triggers"].clone();
        assert_eq!(saved(&[]), original, "{story}");
        assert_eq!(nameless(&saved(&["--redact"])), nameless(&original), "{story}");
    }
}

#[test]
fn the_timeline_has_waits_that_are_over_and_marks_what_is_to_blame() {
    let over = on("over-by-morning", &["timeline"]);
    let open = on("neighbour-scaled", &["timeline", "-o", "markdown", "deploy/web"]);
    assert_eq!((over.code, open.code), (0, 0));
    insta::assert_snapshot!(format!("{}\n{}", over.stdout, open.stdout));
}

#[test]
fn the_steps_of_a_rollout_or_a_rollback_are_no_rescales() {
    let stories = ["ended-by-rollback", "neighbour-rolled-back", "two-revisions"];
    let rows = |story| on(story, &["timeline"]).stdout.lines().filter(|line| line.contains("deploy/")).join("\n");
    insta::assert_snapshot!(stories.map(rows).join("\n\n"));
}

#[test]
fn the_timeline_is_filtered_by_time_and_by_namespace() {
    let names = |flags: &[&str]| {
        let report = on("requests-raised", &[&["timeline", "-o", "json"], flags].concat()).json();
        items(&report["changes"]).map(|own| own["name"].as_str().unwrap().to_owned()).collect_vec()
    };
    // The change that is to blame stays, however old it is.
    assert_eq!(names(&["--since", "0s"]), ["web", "crunch"]);
    let in_tools = names(&["-n", "tools"]);
    assert!(in_tools.contains(&"wiki".to_owned()) && !in_tools.contains(&"web".to_owned()), "{in_tools:?}");
    assert!(on("requests-raised", &["timeline", "wbe"]).error().contains("did you mean"));
}

fn state(minute: u32, quota: &str, nodes: &[(&str, &Value)]) -> String {
    let node = |(name, labels): &(&str, &Value)| {
        let metadata =
            json!({ "name": name, "uid": name, "labels": labels, "creationTimestamp": "2026-03-01T08:00:00Z" });
        json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata })
    };
    let others = [
        json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "team" }, "spec": { "hard": { "pods": quota } } }),
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "clock", "creationTimestamp": format!("2026-03-02T08:{minute}:00Z") } }),
    ];
    nodes.iter().map(node).chain(others).join("\n")
}

#[test]
fn two_states_of_one_cluster_are_compared() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("before.json");
    let (ssd, plain) = (json!({ "disk": "ssd" }), json!({}));
    fs::write(&path, state(20, "8", &[("a", &ssd), ("b", &plain)])).unwrap();
    let compare = |after: String| {
        unpend_with_input(&["timeline", "-o", "json", "-f", "-", "--before", path.to_str().unwrap()], after.as_bytes())
    };
    let report = compare(state(30, "2", &[("a", &plain)])).json();
    assert_eq!(
        items(&report["changes"]).map(|own| own["summary"].as_str().unwrap()).sorted().collect_vec(),
        [
            "a lost the label disk=ssd",
            "an edit of ResourceQuota default/team lowered pods from 8 to 2",
            "b was removed"
        ]
    );
    assert!(compare(state(10, "8", &[("a", &ssd)])).error().contains("swap the two"));
    assert!(compare(state(30, "8", &[("z", &ssd)])).error().contains("another cluster"));
}

#[test]
fn a_rollback_is_a_step_too() {
    let what_if = |step| on("selector", &["whatif", step]);
    // Only the revision before the last but one selects nodes that exist.
    assert_eq!(["rollback deploy/api", "rollback deploy/api 2"].map(|step| what_if(step).code), [1, 0]);
    assert!(what_if("rollback deploy/api 9").error().contains("a revision that it still has"));
    assert!(what_if("rollback deploy/web").error().contains("no earlier revision"));
}

/// A story with one of its objects changed, and more added.
fn retold(story: &str, edit: impl Fn(&mut Value), more: &Value, arguments: &[&str]) -> Value {
    let mut dump: Value = serde_json::from_reader(GzDecoder::new(fs::File::open(fixture(story)).unwrap())).unwrap();
    dump["items"].as_array_mut().unwrap().iter_mut().for_each(edit);
    unpend_with_input(&[arguments, &["-o", "json", "-f", "-"]].concat(), format!("{dump}\n{more}").as_bytes()).json()
}

#[test]
fn a_revision_is_tied_to_the_sync_that_brought_it() {
    let time = subject(&on("requests-raised", &["explain", "-o", "json"]).json())["created"].clone();
    let track = |object: &mut Value| {
        if object["kind"] == "Deployment" && object["metadata"]["name"] == "web" {
            object["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] =
                "shop:apps/Deployment:shop/web".into();
        }
    };
    let history = json!([{ "deployedAt": "2026-01-01T00:00:00Z", "revision": "old" }, { "deployedAt": time, "revision": "4f".repeat(20) }]);
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": { "name": "shop", "namespace": "argocd" },
        "spec": { "source": { "path": "web" } }, "status": { "history": history },
    });
    let report = retold("stories/requests-raised.json.gz", track, &application, &["explain"]);
    assert_eq!(subject(&report)["triggers"][0]["release"]["summary"], "Application shop deployed 4f4f4f4");
}

#[test]
fn a_refusal_that_is_over_is_a_wait_too() {
    let recover = |object: &mut Value| {
        if object["kind"] == "ReplicaSet" {
            object["status"] = json!({});
        }
    };
    let report =
        retold("stories/quota-lowered.json.gz", recover, &json!({ "kind": "List", "items": [] }), &["timeline"]);
    let [wait] = &report["waits"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert!(
        wait["until"].is_string() && wait["cause"].as_str().unwrap().starts_with("not created: exceeded quota"),
        "{wait:#}"
    );
}
