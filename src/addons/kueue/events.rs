//! Kueue's events, which are all there is to go by where its Workloads can't be read.

use crate::cluster::Cluster;
use crate::model::{Event, Key, Pod, Text};

pub fn wrote(event: &Event) -> bool {
    event.reporter().starts_with("kueue")
}

pub fn about_pod(cluster: &Cluster, pod: &Pod) -> Option<Text> {
    let names = [Some(pod.name()), pod.owner.as_ref().map(|owner| &owner.name)];
    let is_ours = |workload: &str| {
        pod.labels.get("kueue.x-k8s.io/pod-group-name").is_some_and(|group| *group == workload)
            || names.iter().flatten().any(|name| is_named_after(workload, name))
    };
    let is_kueues = pod.spec.scheduling_gates.iter().any(|gate| gate.name.starts_with("kueue."));
    if is_kueues { last_word(cluster, pod.namespace(), is_ours) } else { None }
}

pub fn about_job(cluster: &Cluster, job: &Key) -> Option<Text> {
    last_word(cluster, &job.namespace, |workload| is_named_after(workload, &job.name))
}

/// Kueue explains itself on its own Workload object, which it calls `KIND-NAME-HASH`.
fn is_named_after(workload: &str, name: &str) -> bool {
    workload.split_once('-').and_then(|(_, rest)| rest.rsplit_once('-')).is_some_and(|(stem, _)| stem == name)
}

fn last_word(cluster: &Cluster, namespace: &Text, is_ours: impl Fn(&str) -> bool) -> Option<Text> {
    let events = cluster.objects().events.in_namespace(namespace).filter(|event| {
        let about = &event.involved_object;
        about.kind == "Workload" && is_ours(&about.name) && wrote(event)
    });
    events.max_by_key(|event| event.last_seen()).map(|event| event.message.clone())
}

/// Only a lack of unused quota is known to pass.
pub fn tells_of_a_turn(message: &str) -> bool {
    message.contains("insufficient unused quota")
}
