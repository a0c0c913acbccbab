//! A real scheduler's verdicts on a cluster, and holding unpend's against them.
//!
//! A recording is a folder: `cluster.json.gz` as it was stored before the scheduler ran, `expected.json`, and
//! `scheduler.json` if the profile wasn't the default.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const CLUSTER_FILE: &str = "cluster.json.gz";
pub const EXPECTED_FILE: &str = "expected.json";
const PROFILE_FILE: &str = "scheduler.json";
const ASPECTS: [&str; 7] = ["filter", "feasible", "message", "scores", "victims", "preemption message", "nomination"];

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Expected {
    pub kubernetes_version: String,
    /// By `namespace/name`.
    pub pods: BTreeMap<String, Verdict>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Verdict {
    /// The scheduler gave up on the pod, and has no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub feasible: BTreeSet<String>,
    /// The filters' sentence, if no node is feasible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// For each filter plugin, asked alone, the nodes that it rejects.
    pub rejected_by: BTreeMap<String, BTreeSet<String>>,
    /// Weighted, by node and plugin. The scheduler scores only where it has a choice.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scores: BTreeMap<String, BTreeMap<String, i64>>,
    /// By node.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub preemption: BTreeMap<String, Candidate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption_message: Option<String>,
    /// The candidate that the scheduler picked, if it was let go that far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nominated: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Candidate {
    pub victims: BTreeSet<String>,
}

impl Expected {
    pub fn read(recording: &Path) -> Self {
        serde_json::from_slice(&fs::read(recording.join(EXPECTED_FILE)).unwrap()).unwrap()
    }

    /// The command line that has unpend judge `cluster` as this recording's scheduler would.
    pub fn arguments(&self, recording: &Path, cluster: &Path) -> Vec<String> {
        let (cluster, profile) = (cluster.to_str().unwrap(), recording.join(PROFILE_FILE));
        let mut all = vec!["explain", "--nodes", "-o", "json", "-f", cluster];
        all.extend(["--kubernetes-version", &self.kubernetes_version]);
        if profile.exists() {
            all.extend(["--scheduler-config", profile.to_str().unwrap()]);
        }
        all.into_iter().map(str::to_owned).collect()
    }
}

/// What was compared so far, and what differed.
#[derive(Default)]
pub struct Comparison {
    counts: BTreeMap<&'static str, usize>,
    differences: Vec<String>,
}

impl Comparison {
    /// `explain` runs unpend with the given arguments, and returns its standard output.
    pub fn add(&mut self, recording: &Path, explain: impl FnOnce(&[&str]) -> String) {
        let expected = Expected::read(recording);
        let arguments = expected.arguments(recording, &recording.join(CLUSTER_FILE));
        let output = explain(&arguments.iter().map(String::as_str).collect_vec());
        let report: Value = serde_json::from_str(&output).unwrap();
        let ours: BTreeMap<_, _> = list(&report["pods"])
            .map(|pod| (format!("{}/{}", text(&pod["namespace"]), text(&pod["name"])), pod))
            .collect();
        for (name, theirs) in &expected.pods {
            let place = format!("{} {name}", recording.display());
            match ours.get(name) {
                None => self.differences.push(format!("{place}: not in the report")),
                Some(ours) if theirs.error.is_none() => self.add_pod(&place, theirs, ours),
                Some(ours) => self.check("error", &place, &true, &(ours["verdict"] != "fits")),
            }
        }
    }

    fn add_pod(&mut self, place: &str, theirs: &Verdict, ours: &Value) {
        let nodes_where = |holds: &dyn Fn(&Value) -> bool| -> BTreeSet<String> {
            list(&ours["nodes"]).filter(|node| holds(node)).map(|node| text(&node["name"])).collect()
        };
        for (plugin, nodes) in &theirs.rejected_by {
            let rejected = nodes_where(&|node| list(&node["rejections"]).any(|found| found["plugin"] == *plugin));
            self.check("filter", &format!("{place} {plugin}"), nodes, &rejected);
        }
        self.check("feasible", place, &theirs.feasible, &nodes_where(&|node| list(&node["rejections"]).count() == 0));
        self.check("message", place, &theirs.message.as_deref(), &ours["message"].as_str());

        // A plugin that skips a pod and one that gives it nothing come to the same.
        let awarded = |mut scores: BTreeMap<String, i64>| {
            scores.retain(|_, score| *score != 0);
            scores
        };
        for (name, scores) in &theirs.scores {
            let node = list(&ours["nodes"]).find(|node| node["name"] == *name);
            let own = node.and_then(|node| BTreeMap::deserialize(&node["scores"]).ok()).map(awarded);
            self.check("scores", &format!("{place} {name}"), &Some(awarded(scores.clone())), &own);
        }

        let preemption = &ours["preemption"];
        let candidate = |found: &Value| (text(&found["node"]), Candidate::deserialize(found).unwrap());
        self.check("victims", place, &theirs.preemption, &list(&preemption["candidates"]).map(candidate).collect());
        if let Some(message) = &theirs.preemption_message {
            self.check("preemption message", place, &Some(message.as_str()), &preemption["message"].as_str());
        }
        if let Some(node) = &theirs.nominated {
            self.check("nomination", place, &Some(node.as_str()), &preemption["node"].as_str());
        }
    }

    fn check<T: PartialEq + Debug>(&mut self, aspect: &'static str, place: &str, theirs: &T, ours: &T) {
        *self.counts.entry(aspect).or_default() += 1;
        if theirs != ours {
            self.differences.push(format!("{place}: {aspect}\n  scheduler: {theirs:?}\n  unpend:    {ours:?}"));
        }
    }

    /// Fails on any difference, and on an aspect that nothing exercised.
    #[track_caller]
    pub fn assert_agreement(&self) {
        println!("compared: {:?}", self.counts);
        let shown = self.differences.iter().take(20).join("\n");
        assert!(self.differences.is_empty(), "{} differences, among them:\n{shown}", self.differences.len());
        for aspect in ASPECTS {
            assert!(self.counts.contains_key(aspect), "no case has any {aspect} to compare");
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
