//! Full nodes that are so alike that the choice among them comes down to the last tie-breaks.

use serde_json::{Value, json};

use super::{APPS, Draft, HOST, NAMESPACE};
use crate::differential::oracle::HOLDING;

/// The lowest adds nothing to the sum of priorities, so only with it can the count of victims decide.
const CLASSES: [(&str, i32); 5] = [("lowest", i32::MIN), ("low", -10), ("usual", 10), ("high", 100), ("top", 1000)];
/// Ways to fill 4 cores.
const FILLINGS: [&[&str]; 4] = [&["4"], &["2", "2"], &["2", "1", "1"], &["3", "1"]];

pub fn fill(draft: &mut Draft) {
    for (name, value) in CLASSES {
        draft.add_priority_class(name, value);
    }
    if draft.chance(50) {
        let selector = json!({"matchLabels": {"app": draft.pick(&APPS)}});
        let status = json!({"disruptionsAllowed": draft.pick(&[0, 1])});
        let metadata = json!({"name": "budget", "namespace": NAMESPACE});
        draft.add(
            "policy/v1",
            "PodDisruptionBudget",
            json!({"metadata": metadata, "spec": {"selector": selector}, "status": status}),
        );
    }
    let nodes = draft.several(6..=9, |draft| draft.add_node(|_, _| {}));
    for node in &nodes {
        for (index, cpu) in draft.pick(&FILLINGS).iter().enumerate() {
            let class = if index == 0 { "usual" } else { draft.pick(&["lowest", "lowest", "low", "usual"]) };
            let pod = pod(draft, Some(node), cpu, class);
            draft.add_pod(pod);
        }
    }
    draft.several(0..=2, |draft| {
        let (cpu, class) = (draft.pick(&["1", "2"]), draft.pick(&["usual", "high", "top"]));
        let mut holder = pod(draft, None, cpu, class);
        holder["spec"]["schedulerName"] = json!(HOLDING);
        holder["status"] = json!({"nominatedNodeName": draft.pick(&nodes)});
        draft.add_pod(holder);
    });
    add_pod_that_awaits_its_victim(draft);
    draft.several(10..=10, |draft| {
        let (cpu, class) =
            (draft.pick(&["1", "2", "3", "4", "4"]), draft.pick(&["low", "usual", "high", "high", "top"]));
        let mut pod = pod(draft, None, cpu, class);
        // Each sees other nodes, so that one best node doesn't settle every choice.
        let rule = json!({"key": HOST, "operator": "In", "values": draft.several(2..=5, |draft| draft.pick(&nodes))});
        let required = json!({"nodeSelectorTerms": [{"matchExpressions": [rule]}]});
        pod["spec"]["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}});
        draft.add_pod(pod);
    });
}

fn pod(draft: &mut Draft, node: Option<&str>, cpu: &str, class: &str) -> Value {
    let mut pod = draft.pod(node, cpu);
    pod["spec"]["priorityClassName"] = json!(class);
    pod
}

/// It has preempted already, and may not do so again while its victim shuts down.
fn add_pod_that_awaits_its_victim(draft: &mut Draft) {
    let node = draft.add_node(|_, _| {});
    let mut victim = pod(draft, Some(&node), "4", "low");
    victim["metadata"]["deletionTimestamp"] = victim["status"]["startTime"].clone();
    victim["status"]["conditions"] =
        json!([{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]);
    draft.add_pod(victim);
    let mut preemptor = pod(draft, None, "2", "top");
    preemptor["status"] = json!({"nominatedNodeName": node});
    draft.add_pod(preemptor);
}
