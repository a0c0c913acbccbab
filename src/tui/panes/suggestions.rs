//! The what-if steps that are offered for a selection.

use crate::cluster::Cluster;
use crate::model::{WorkloadId, WorkloadKind};
use crate::tui::screen::Subject;

/// Each with a few words about it. One that ends in a space needs finishing.
pub fn steps_for(subject: &Subject, cluster: &Cluster) -> Vec<(String, &'static str)> {
    match subject {
        Subject::Pod(key) => {
            let Some(pod) = cluster.pod(key) else { return Vec::new() };
            let id = WorkloadId::pod(key);
            let evict = pod.node.as_ref().map(|_| (format!("evict {id}"), "if its PDB allows"));
            [(format!("reschedule {id}"), "send it through the scheduler again")]
                .into_iter()
                .chain(evict)
                .chain(of_workload(&cluster.workload_of(pod)))
                .collect()
        }
        Subject::Workload(id, _) => [(format!("reschedule {id}"), "send its pods through the scheduler again")]
            .into_iter()
            .chain(of_workload(id))
            .collect(),
        Subject::Node(name) => {
            let node = cluster.node(name).map(|info| &info.node);
            let cordon = if node.is_some_and(|node| node.spec.unschedulable) {
                (format!("uncordon {name}"), "let it take pods")
            } else {
                (format!("cordon {name}"), "let it take no more pods")
            };
            let zone = node
                .and_then(|node| node.zone())
                .map(|zone| (format!("lose zone {zone}"), "its whole zone stops answering"));
            let steps = [
                (format!("drain {name}"), "cordon it and evict its pods"),
                cordon,
                (format!("lose node {name}"), "it stops answering"),
                (format!("add 1 node like {name}"), "with its DaemonSet pods"),
                (format!("taint {name} "), "add or remove a taint"),
                (format!("label node/{name} "), "set or remove a label"),
            ];
            steps.into_iter().chain(zone).collect()
        }
        Subject::Zone(zone, node) => vec![
            (format!("lose zone {zone}"), "its nodes stop answering"),
            (format!("add 1 node like {node} in {zone}"), "with its DaemonSet pods"),
        ],
    }
}

fn of_workload(id: &WorkloadId) -> impl Iterator<Item = (String, &'static str)> + use<> {
    let replicated = id.kind.scales() && id.kind != WorkloadKind::Job;
    let steps = [
        (replicated, format!("scale {id} "), "to a number of replicas"),
        (replicated, format!("fit {id}"), "how many more replicas fit"),
        (id.kind.rolls(), format!("restart {id}"), "a rolling restart"),
        (true, format!("request {id} "), "change its requests"),
        (true, format!("tolerate {id} "), "add or remove a toleration"),
        (true, format!("select {id} "), "change its node selector"),
        (true, format!("affinity {id} "), "change its node affinity"),
        (true, format!("spread {id} "), "change its spread"),
        (true, format!("priority {id} "), "change its priority"),
        (id.kind == WorkloadKind::Deployment, format!("strategy {id} "), "change how it rolls out"),
    ];
    steps.into_iter().filter(|(applies, ..)| *applies).map(|(_, text, about)| (text, about))
}
