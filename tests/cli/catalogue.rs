//! The catalogue of causes: `explain --code`, its page in the documentation, and that no stuck pod falls outside it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use crate::recordings;
use crate::support::{fixture, unpend, unpend_with_input};

fn entries() -> Vec<Value> {
    unpend(&["explain", "--code", "all", "-o", "json"]).json()["causes"].as_array().unwrap().clone()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// `INSTA_UPDATE=always` rewrites the page, as it does the snapshots.
#[test]
fn the_page_of_causes_ends_with_the_catalogue() {
    let mut tables = String::new();
    for (stage, entries) in &entries().iter().chunk_by(|entry| text(&entry["stage"])) {
        writeln!(tables, "\n### {stage}\n\n| Code | Cause | Next step |\n|---|---|---|").unwrap();
        for entry in entries {
            writeln!(
                tables,
                "| `{}` | {} | {} |",
                text(&entry["code"]),
                text(&entry["cause"]),
                text(&entry["nextStep"])
            )
            .unwrap();
        }
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/causes.md");
    let page = fs::read_to_string(&path).unwrap();
    let expected = format!("{}{tables}", page.split("\n### ").next().unwrap());
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, &expected).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == expected,
        "docs/causes.md is out of date; run with INSTA_UPDATE=always"
    );
}

#[test]
fn a_code_is_explained_without_a_cluster() {
    let run = unpend(&["explain", "--code", "volume-selected-node-gone"]);
    assert_eq!(run.code, 0);
    insta::assert_snapshot!(run.stdout);
    assert!(
        unpend(&["explain", "--code", "no-rom"])
            .error()
            .ends_with("no cause has the code no-rom; did you mean no-room?")
    );
    assert!(unpend(&["explain", "--code", "zzzzzzzz"]).error().ends_with("--code all lists them"));
}

#[test]
fn all_that_is_stuck_has_a_listed_code_and_a_next_step() {
    let entries = entries();
    let codes: BTreeSet<_> = entries.iter().map(|entry| text(&entry["code"])).collect();
    let read = |path| fs::read_to_string(path).unwrap();
    let prelude = read(fixture("causes/prelude.yaml"));
    let topics =
        fs::read_dir(fixture("causes")).unwrap().map(|file| read(file.unwrap().path())).filter(|own| *own != prelude);
    let incidents = topics.flat_map(|topic| {
        topic.split("## ").skip(1).map(|incident| format!("{prelude}#{incident}").into_bytes()).collect_vec()
    });
    // The random clusters have pods that are stuck in every way at once, and take a while each.
    let recorded = recordings::all().into_iter().filter(|folder| folder.to_str().unwrap().ends_with("1.34-1"));
    let recorded = recorded.map(|folder| fs::read(folder.join("cluster.json.gz")).unwrap());
    let mut seen = 0;
    for input in incidents.chain(recorded) {
        let report = unpend_with_input(&["explain", "-f", "-", "-o", "json"], &input).json();
        let all = report["pods"].as_array().unwrap().iter().chain(report["uncreated"].as_array().unwrap());
        for stuck in all.filter(|own| own["stuck"] != false) {
            assert!(codes.contains(text(&stuck["code"])), "{stuck:#}");
            let fixes = stuck["fixes"].as_array().unwrap();
            let can_be_confirmed = |fix: &Value| fix["simulated"] == true || fix["checks"][0].is_string();
            assert!(!fixes.is_empty() && fixes.iter().all(can_be_confirmed), "{stuck:#}");
            seen += 1;
        }
    }
    assert!(seen > 150, "{seen}");
}
