//! Getting the real scheduler's verdict on each pod, node and plugin.
//!
//! The scheduler stops at a node's first failing filter and keeps its scores to itself. So each pod gets stand-ins,
//! copies that go to other profiles: one for each filter alone, one that is scored, and one that really preempts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::extender::Extender;
use super::recording::{Candidate, Verdict};
use crate::harness::{Api, ControlPlane, wait_for};

pub const SCORING: &str = "scoring";
pub const EVICTING: &str = "evicting";
/// For pods that are only there to hold a nomination. It doesn't preempt, since a vetoed preemption clears that.
pub const HOLDING: &str = "holding";
const DEFAULT: &str = "default-scheduler";
const NODE_FILTERS: [&str; 7] = [
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
];
const VOLUME_FILTERS: [&str; 4] = ["VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone"];
const DEVICE_FILTER: &str = "DynamicResources";
/// How the parts that follow the filters' sentence begin.
const TAILS: [&str; 4] = [". no new claims", ". still not schedulable", ". not found", ". preemption:"];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn key(object: &Value) -> String {
    format!("{}/{}", text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

fn path(pod: &str) -> String {
    format!("/api/v1/namespaces/{}", pod.replace('/', "/pods/"))
}

/// The key of a pod's stand-in for a profile. Profiles are named after their filter.
fn stand_in(pod: &Value, profile: &str) -> String {
    format!("{}--{}", key(pod), profile.to_lowercase())
}

/// Returns the objects as they were stored before the scheduler ran, and its verdicts on the pods that wait for it.
pub fn ask(plane: &mut ControlPlane, manifests: &[Value]) -> (Vec<Value>, BTreeMap<String, Verdict>) {
    plane.api.load(manifests);
    let mut stored = stored(&plane.api, manifests);
    let waiting = |profile| {
        let waits = move |pod: &&Value| pod["spec"]["schedulerName"] == profile && pod["spec"]["nodeName"].is_null();
        stored.iter().filter(waits).collect_vec()
    };
    let (pods, holders) = (waiting(DEFAULT), waiting(HOLDING));
    // A nominated pod's stand-in would count the pod itself against that node.
    let copied = pods.iter().copied().filter(|pod| pod["status"]["nominatedNodeName"].is_null()).collect_vec();
    // All of it exists before the scheduler starts, so that no verdict depends on which watch is faster.
    for pod in &copied {
        for profile in filters_for(pod).chain([SCORING, EVICTING]) {
            create_stand_in(&plane.api, pod, profile, &stored);
        }
    }

    let extender = Extender::start();
    let filters = copied.iter().flat_map(|pod| filters_for(pod)).unique();
    let log = plane.start_scheduler(settings(filters, &extender), &["--vmodule=schedule_one=10"]);
    let oracle = Oracle { api: &plane.api, extender: &extender, stored: &stored };
    let mut verdicts: BTreeMap<_, _> = pods.iter().map(|pod| (key(pod), oracle.verdict(pod))).collect();
    for pod in &copied {
        oracle.add_filters(pod, verdicts.get_mut(&key(pod)).unwrap());
    }
    for pod in copied.iter().filter(|pod| verdicts[&key(pod)].feasible.len() > 1) {
        oracle.release(&stand_in(pod, SCORING));
    }
    add_scores(&fs::read_to_string(log).unwrap(), &mut verdicts);
    for holder in holders {
        assert!(oracle.attempted(&key(holder))["status"]["nominatedNodeName"].is_string(), "a nomination was cleared");
    }
    oracle.add_nominations(&copied, &mut verdicts);
    plane.stop_scheduler();
    wipe(&plane.api, manifests);

    for holder in stored.iter_mut().filter(|object| object["spec"]["schedulerName"] == HOLDING) {
        holder["spec"]["schedulerName"] = json!(DEFAULT);
    }
    (stored, verdicts)
}

fn filters_for(pod: &Value) -> impl Iterator<Item = &'static str> + use<> {
    let has = |field: &str| pod["spec"][field].is_array();
    let volumes = has("volumes").then_some(VOLUME_FILTERS).into_iter().flatten();
    NODE_FILTERS.into_iter().chain(volumes).chain(has("resourceClaims").then_some(DEVICE_FILTER))
}

fn settings<'a>(filters: impl Iterator<Item = &'a str>, extender: &Extender) -> Value {
    let off = json!({"disabled": [{"name": "*"}]});
    let alone = |filter: &str| {
        let enabled = ["PrioritySort", "DefaultBinder", filter].map(|name| json!({"name": name}));
        json!({"schedulerName": filter.to_lowercase(), "plugins": {"multiPoint": {"disabled": off["disabled"], "enabled": enabled}}})
    };
    let whole = [
        json!({"schedulerName": DEFAULT}),
        json!({"schedulerName": EVICTING}),
        json!({"schedulerName": HOLDING, "plugins": {"postFilter": off}}),
        // Reserving and binding volumes or devices would change the cluster.
        json!({"schedulerName": SCORING, "plugins": {"postFilter": off, "reserve": off, "preBind": off}}),
    ];
    json!({
        "podInitialBackoffSeconds": 3600,
        "podMaxBackoffSeconds": 3600,
        "profiles": whole.into_iter().chain(filters.map(alone)).collect_vec(),
        "extenders": [extender.settings()],
    })
}

fn types(manifests: &[Value]) -> impl Iterator<Item = (&str, &str)> {
    manifests.iter().map(|object| (text(&object["apiVersion"]), text(&object["kind"]))).unique()
}

fn stored(api: &Api, manifests: &[Value]) -> Vec<Value> {
    let mut all = Vec::new();
    for (api_version, kind) in types(manifests) {
        for item in api.get(&api.collection(api_version, kind, None))["items"].as_array_mut().unwrap() {
            item["metadata"].as_object_mut().unwrap().remove("managedFields");
            (item["apiVersion"], item["kind"]) = (json!(api_version), json!(kind));
            all.push(item.take());
        }
    }
    all
}

/// Namespaces and priority classes stay: the server has some of its own, which can't be deleted.
fn wipe(api: &Api, manifests: &[Value]) {
    let collection = |object: &Value| {
        api.collection(text(&object["apiVersion"]), text(&object["kind"]), object["metadata"]["namespace"].as_str())
    };
    for object in manifests.iter().unique_by(|object| collection(object)) {
        match text(&object["kind"]) {
            "Namespace" | "PriorityClass" => {}
            _ => api.delete(&collection(object)),
        }
    }
    for class in manifests.iter().filter(|object| object["kind"] == "PriorityClass") {
        api.delete(&format!("{}/{}", collection(class), text(&class["metadata"]["name"])));
    }
}

fn create_stand_in(api: &Api, pod: &Value, profile: &str, stored: &[Value]) {
    let (metadata, suffix) = (&pod["metadata"], profile.to_lowercase());
    let (own_name, namespace) = (text(&metadata["name"]), &metadata["namespace"]);
    let name = format!("{own_name}--{suffix}");
    let mut spec = pod["spec"].clone();
    spec["schedulerName"] = json!(suffix);
    if [SCORING, EVICTING].contains(&profile) {
        spec["schedulingGates"] = json!([{"name": "example.com/turn"}]);
    }
    let copy = json!({"name": name, "namespace": namespace, "labels": metadata["labels"]});
    api.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": copy, "spec": spec}));

    // An ephemeral volume's claim is named after its pod and owned by it, so the stand-in needs one of its own.
    for claim in stored.iter().filter(|object| object["kind"] == "PersistentVolumeClaim") {
        let Some(volume) = key(claim).strip_prefix(&format!("{}-", key(pod))).map(str::to_owned) else { continue };
        let is_owned = claim["metadata"]["ownerReferences"][0]["uid"] == metadata["uid"];
        let owners = is_owned.then(|| json!([{"apiVersion": "v1", "kind": "Pod", "name": name, "controller": true}]));
        let mut copy = claim.clone();
        copy["metadata"] = json!({
            "name": format!("{name}-{volume}"),
            "namespace": namespace,
            "annotations": claim["metadata"]["annotations"],
            "ownerReferences": owners,
        });
        api.create(&copy);
    }
}

struct Oracle<'a> {
    api: &'a Api,
    extender: &'a Extender,
    stored: &'a [Value],
}

fn condition(pod: &Value) -> &Value {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "PodScheduled").unwrap_or(&Value::Null)
}

impl Oracle<'_> {
    /// The pod, once the scheduler has tried it.
    fn attempted(&self, pod: &str) -> Value {
        wait_for(pod, || {
            let pod = self.api.get(&path(pod));
            let is_tried = matches!(text(&condition(&pod)["reason"]), "Unschedulable" | "SchedulerError");
            if is_tried { Ok(pod) } else { Err(pod["status"].to_string()) }
        })
    }

    /// Gated stand-ins go one at a time, since each takes up room until it is turned down or deleted.
    fn release(&self, pod: &str) -> Value {
        self.api.patch(&path(pod), &json!({"spec": {"schedulingGates": null}}));
        let attempted = self.attempted(pod);
        self.api.delete(&path(pod));
        attempted
    }

    fn feasible(&self, pod: &str) -> BTreeSet<String> {
        self.extender.notes().feasible.get(pod).cloned().unwrap_or_default()
    }

    fn verdict(&self, pod: &Value) -> Verdict {
        let attempted = self.attempted(&key(pod));
        let (condition, feasible) = (condition(&attempted), self.feasible(&key(pod)));
        let message = text(&condition["message"]);
        if condition["reason"] == "SchedulerError" {
            return Verdict { error: Some(message.to_owned()), ..Verdict::default() };
        }
        if !feasible.is_empty() {
            return Verdict { feasible, ..Verdict::default() };
        }
        let names: HashMap<_, _> = self.stored.iter().map(|pod| (text(&pod["metadata"]["uid"]), key(pod))).collect();
        let candidate = |uids: &[String]| Candidate { victims: uids.iter().map(|uid| names[&**uid].clone()).collect() };
        let victims = self.extender.notes().victims.get(&key(pod)).cloned().unwrap_or_default();
        let end = TAILS.iter().filter_map(|tail| message.find(tail)).min().map_or(message.len(), |at| at + 1);
        // Where there were candidates, the tail tells of the veto.
        let tail = message.split_once("preemption: ").filter(|_| victims.is_empty());
        Verdict {
            message: Some(message[..end].to_owned()),
            preemption_message: tail.map(|(_, tail)| tail.to_owned()),
            preemption: victims.iter().map(|(node, uids)| (node.clone(), candidate(uids))).collect(),
            ..Verdict::default()
        }
    }

    fn add_filters(&self, pod: &Value, verdict: &mut Verdict) {
        let nodes = self.stored.iter().filter(|object| object["kind"] == "Node");
        let nodes: BTreeSet<_> = nodes.map(|node| text(&node["metadata"]["name"]).to_owned()).collect();
        // A claim that is unusable anywhere stops each volume plugin before it sees a node. unpend says so just once.
        let reasons = verdict.message.as_ref().and_then(|message| message.split_once("available: "));
        let is_turned_away = reasons.is_some_and(|(_, reasons)| !reasons.starts_with(|c: char| c.is_ascii_digit()));
        for filter in filters_for(pod) {
            let stand_in = stand_in(pod, filter);
            let has_failed = condition(&self.attempted(&stand_in))["reason"] == "SchedulerError";
            if !(has_failed || is_turned_away && VOLUME_FILTERS.contains(&filter)) {
                verdict.rejected_by.insert(filter.to_owned(), &nodes - &self.feasible(&stand_in));
            }
        }
    }

    /// Lets each pod that can preempt do so, to see which node is picked.
    ///
    /// With no kubelet, victims stay on as terminating pods, which only spread constraints treat differently. A
    /// preemption also clears nominations of lower priority, which pods of the same or a higher one ignore anyway.
    fn add_nominations(&self, pods: &[&Value], verdicts: &mut BTreeMap<String, Verdict>) {
        let mut has_evicted = false;
        for pod in pods.iter().sorted_by_key(|pod| pod["spec"]["priority"].as_i64()) {
            let verdict = verdicts.get_mut(&key(pod)).unwrap();
            if !(verdict.preemption.is_empty() || has_evicted && pod["spec"]["topologySpreadConstraints"].is_array()) {
                let attempted = self.release(&stand_in(pod, EVICTING));
                verdict.nominated = Some(text(&attempted["status"]["nominatedNodeName"]).to_owned());
                has_evicted = true;
            }
        }
    }
}

fn add_scores(log: &str, verdicts: &mut BTreeMap<String, Verdict>) {
    for line in log.lines().filter(|line| line.contains("Plugin scored node for pod")) {
        let field = |name: &str| {
            let value = line.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
            value.unwrap().trim_matches('"').to_owned()
        };
        let verdict = verdicts.get_mut(field("pod").trim_end_matches(&format!("--{SCORING}"))).unwrap();
        verdict.scores.entry(field("node")).or_default().insert(field("plugin"), field("score").parse().unwrap());
    }
}
