//! What Kueue last said about a pod or a job that it holds back.

use crate::cluster::Cluster;
use crate::model::{Labels, Pod, Text};

/// The queue that an object's labels name.
pub fn queue(labels: &Labels) -> Option<&Text> {
    labels.get("kueue.x-k8s.io/queue-name")
}

pub fn about_pod(cluster: &Cluster, pod: &Pod) -> Option<Text> {
    let names = [Some(pod.name()), pod.owner.as_ref().map(|owner| &owner.name)];
    let is_ours = |workload: &str| {
        pod.labels.get("kueue.x-k8s.io/pod-group-name").is_some_and(|group| *group == workload)
            || names.iter().flatten().any(|name| is_named_after(workload, name))
    };
    let is_kueues = pod.spec.scheduling_gates.iter().any(|gate| gate.name.starts_with("kueue."));
    is_kueues.then(|| last_word(cluster, pod.namespace(), is_ours)).flatten()
}

pub fn about_job(cluster: &Cluster, namespace: &Text, job: &Text) -> Option<Text> {
    last_word(cluster, namespace, |workload| is_named_after(workload, job))
}

/// Kueue explains itself on its own Workload object, which it calls `KIND-NAME-HASH`.
fn is_named_after(workload: &str, name: &str) -> bool {
    workload.split_once('-').and_then(|(_, rest)| rest.rsplit_once('-')).is_some_and(|(stem, _)| stem == name)
}

fn last_word(cluster: &Cluster, namespace: &Text, is_ours: impl Fn(&str) -> bool) -> Option<Text> {
    let events = cluster.objects().events.in_namespace(namespace).filter(|event| {
        let about = &event.involved_object;
        about.kind == "Workload" && is_ours(&about.name) && event.reporter().starts_with("kueue")
    });
    events.max_by_key(|event| event.last_seen()).map(|event| event.message.clone())
}
