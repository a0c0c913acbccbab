//! Clusters that were rebuilt after public reports of stuck pods, each with the answer that its report gave.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{fixture, unpend};

#[derive(Deserialize)]
struct Answer {
    /// The start of `namespace/name`.
    stuck: String,
    code: String,
    story: String,
}

fn answers() -> BTreeMap<String, Answer> {
    serde_saphyr::from_str(&fs::read_to_string(fixture("reports/answers.yaml")).unwrap()).unwrap()
}

fn file(name: &str) -> String {
    format!("reports/{name}.json.gz")
}

fn all_stuck(path: &str) -> Vec<Value> {
    let report = unpend(&["explain", "-f", path, "-o", "json"]).json();
    ["pods", "uncreated"].iter().flat_map(|list| report[list].as_array().unwrap().clone()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn subject(name: &str, answer: &Answer) -> Value {
    let is_it = |own: &Value| format!("{}/{}", text(&own["namespace"]), text(&own["name"])).starts_with(&answer.stuck);
    all_stuck(&file(name)).into_iter().find(is_it).unwrap_or_else(|| panic!("{name}: {} is not reported", answer.stuck))
}

#[test]
fn each_gets_its_cause_and_its_first_fix() {
    let mut out = String::new();
    for (name, answer) in answers() {
        let stuck = subject(&name, &answer);
        assert_eq!(stuck["code"], answer.code.as_str(), "{name}: {}", answer.story);
        let fix = &stuck["fixes"][0];
        writeln!(
            out,
            "## {name}: {}\n{}\nFix: {}",
            text(&stuck["summary"]),
            text(&stuck["cause"]),
            text(&fix["summary"])
        )
        .unwrap();
        for line in ["commands", "checks"].iter().flat_map(|list| fix[list].as_array().unwrap()) {
            writeln!(out, "    {}", text(line)).unwrap();
        }
        out.push('\n');
    }
    insta::assert_snapshot!(out);
}

#[test]
fn a_snapshot_keeps_all_that_a_cause_rests_on() {
    let folder = tempfile::tempdir().unwrap();
    for name in answers().keys() {
        let [plain, redacted] = ["plain", "redacted"]
            .map(|sort| folder.path().join(format!("{name}-{sort}.json.gz")).to_str().unwrap().to_owned());
        assert_eq!(unpend(&["snapshot", &plain, "-f", &file(name)]).code, 0);
        assert_eq!(unpend(&["snapshot", &redacted, "--redact", "-f", &file(name)]).code, 0);
        let original = all_stuck(&file(name));
        assert_eq!(all_stuck(&plain), original, "{name}");
        assert_eq!(all_stuck(&redacted).len(), original.len(), "{name}");
    }
}

#[test]
fn a_circle_is_shown_link_by_link_and_told_once() {
    let name = "webhook-down-deadlock";
    let stuck = subject(name, &answers()[name]);
    let chain: Vec<_> =
        stuck["chain"].as_array().unwrap().iter().map(|link| [text(&link["workload"]), text(&link["code"])]).collect();
    assert_eq!(
        chain,
        [["kube-system/ds/aws-node", "webhook-unserved"], ["policy/deploy/policy", "node-network-not-ready"]]
    );
    assert_eq!(stuck["circle"], true);
    assert!(all_stuck(&file(name)).iter().all(|own| own["rootCause"] == stuck["rootCause"]));
    insta::assert_snapshot!(unpend(&["explain", "-f", &file(name)]).stdout);
}
