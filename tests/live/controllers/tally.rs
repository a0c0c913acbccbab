//! How a step has ended, in counts that no tie and no race can change.

use std::collections::BTreeMap;

use serde_json::Value;

use super::generate::Case;
use super::stage::{Stage, is_live, name, node_of};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Pods that had a node before, and still run.
    kept: usize,
    placed: usize,
    pub stuck: usize,
    /// Pods that a drain could not get off its node.
    pub undrained: usize,
    pub has_job_failed: bool,
}

impl Tally {
    /// Follows the trace from the pods as they were.
    pub fn predicted(case: &Case, before: &[Value], report: &Value) -> Self {
        let state = |pod: &Value| (name(pod).to_owned(), if node_of(pod).is_some() { "kept" } else { "stuck" });
        let mut pods: BTreeMap<_, _> = before.iter().filter(|pod| is_live(pod)).map(state).collect();
        let own = |key: &Value| Some(key.as_str()?.strip_prefix(&case.namespace)?.strip_prefix('/')?.to_owned());
        for decision in report["trace"].as_array().unwrap() {
            match (own(&decision["pod"]), decision["action"].as_str().unwrap()) {
                (Some(pod), action @ ("placed" | "stuck")) => drop(pods.insert(pod, action)),
                (Some(pod), "evicted" | "deleted" | "preempted") => drop(pods.remove(&pod)),
                _ => {}
            }
        }
        let count = |wanted: &str| pods.values().filter(|state| **state == wanted).count();
        let listed = |field: &str| report["summary"][field].as_array().unwrap().iter();
        Self {
            kept: count("kept"),
            placed: count("placed"),
            stuck: count("stuck"),
            undrained: listed("blocked").filter_map(own).count(),
            has_job_failed: listed("failedJobs").any(|job| own(&job["workload"]).is_some()),
        }
    }

    pub fn real(case: &Case, stage: &Stage, before: &[Value]) -> Self {
        let had_node = |pod: &Value| {
            before.iter().any(|old| old["metadata"]["uid"] == pod["metadata"]["uid"] && node_of(old).is_some())
        };
        let pods = stage.pods_in(&case.namespace);
        let live = || pods.iter().filter(|pod| is_live(pod));
        Self {
            kept: live().filter(|pod| had_node(pod)).count(),
            placed: live().filter(|pod| !had_node(pod) && node_of(pod).is_some()).count(),
            stuck: live().filter(|pod| node_of(pod).is_none()).count(),
            undrained: pods.iter().filter(|pod| stage.is_to_be_drained(pod)).count(),
            has_job_failed: before.iter().any(is_live_job_pod) && stage.has_job_failed(&case.namespace),
        }
    }
}

fn is_live_job_pod(pod: &Value) -> bool {
    is_live(pod) && pod["metadata"]["ownerReferences"][0]["kind"] == "Job"
}
