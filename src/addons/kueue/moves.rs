//! What Kueue does to jobs and their Workloads, for a simulation.

use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;

use super::cycles::{Fate, Run};
use super::flavors::Assignment;
use super::ledger::Ledger;
use super::members;
use super::system::{self, QUEUE_LABEL};
use super::tree::Usage;
use crate::addons::queueing::{Move, Outcome};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{
    ADMITTED, Admission, CheckState, ClusterQueue, PodSet, PodSetAssignment, QUOTA_RESERVED, QueuedWorkload,
    QueuedWorkloadSpec, QueuedWorkloadStatus,
};
use crate::model::{
    Condition, Labels, Meta, Object, Pod, PodSpec, Text, Workload, WorkloadId, WorkloadKind, WorkloadSpec,
};

const PRIORITY_LABEL: &str = "kueue.x-k8s.io/priority-class";

pub fn turn(cluster: &Cluster) -> Vec<Move> {
    // What has its quota already is seen to first, as that changes who holds what.
    let due = cluster.objects().queued_workloads.iter().filter(|workload| workload.status.admission.is_some());
    let due = due.flat_map(|workload| match workload {
        _ if !workload.is_active() => stop(cluster, workload, None),
        _ if !workload.is(ADMITTED) && has_passed_checks(workload) => start(cluster, QueuedWorkload::clone(workload)),
        _ => Vec::new(),
    });
    let due = due.collect_vec();
    if !due.is_empty() {
        return due;
    }
    let ledger = Ledger::empty(cluster).with_holders(cluster);
    let queues = ledger.queues.iter().map(|queue| queue.object.clone()).collect_vec();
    let Run { entries, .. } = Run::to_the_end(cluster, system::settings(cluster), ledger, cluster.coverage.as_of);
    let mut moves = Vec::new();
    for entry in &entries {
        let by = entry.evicted_by.map(|by| members::job(cluster, &entries[by].applicant.workload));
        moves.extend(by.into_iter().flat_map(|by| stop(cluster, &entry.applicant.workload, Some(by))));
    }
    for entry in &entries {
        if let Fate::Admitted(assignment) = &entry.fate {
            let applicant = &entry.applicant;
            moves.push(put(reserved(cluster, &applicant.workload, &queues[applicant.queue], assignment)));
        }
    }
    moves
}

fn put(workload: QueuedWorkload) -> Move {
    Move::Put(Object::QueuedWorkload(Arc::new(workload)))
}

fn has_passed_checks(workload: &QueuedWorkload) -> bool {
    workload.status.admission_checks.iter().all(|check| check.state == "Ready")
}

fn now_true(cluster: &Cluster, kind: &'static str) -> Condition {
    let last_transition_time = Some(cluster.coverage.as_of + TimeDelta::seconds(1));
    Condition {
        kind: Text::constant(kind),
        status: Text::constant("True"),
        last_transition_time,
        ..Condition::default()
    }
}

fn reserved(
    cluster: &Cluster,
    workload: &QueuedWorkload,
    queue: &ClusterQueue,
    assignment: &Assignment,
) -> QueuedWorkload {
    let of_pod_set = |(pod_set, (count, usage)): (&PodSet, &(usize, Usage))| PodSetAssignment {
        name: pod_set.name.clone(),
        count: Some(*count),
        flavors: usage.keys().map(|pair| (pair.resource.name().into(), pair.flavor.clone())).collect(),
        resource_usage: usage
            .iter()
            .map(|(pair, amount)| (pair.resource.name().into(), pair.resource.quantity_of(*amount)))
            .collect(),
    };
    let pod_set_assignments = workload.spec.pod_sets.iter().zip(&assignment.pod_sets).map(of_pod_set).collect();
    let rules = queue.spec.admission_checks_strategy.admission_checks.iter();
    let rules = rules
        .filter(|rule| rule.on_flavors.is_empty() || assignment.flavors().any(|own| rule.on_flavors.contains(own)));
    let checks = rules.map(|rule| &rule.name).chain(&queue.spec.admission_checks);
    let pending =
        |name: &Text| CheckState { name: name.clone(), state: Text::constant("Pending"), ..CheckState::default() };
    let status = QueuedWorkloadStatus {
        conditions: vec![now_true(cluster, QUOTA_RESERVED)],
        admission: Some(Admission { cluster_queue: queue.metadata.name.clone(), pod_set_assignments }),
        admission_checks: checks.map(pending).collect(),
        ..workload.status.clone()
    };
    QueuedWorkload { status, ..workload.clone() }
}

/// Its pods are made or released, each for the nodes of its flavors.
fn start(cluster: &Cluster, mut workload: QueuedWorkload) -> Vec<Move> {
    let assignments = workload.status.admission.iter().flat_map(|own| &own.pod_set_assignments).cloned().collect_vec();
    let flavors = assignments.iter().flat_map(|own| own.flavors.iter().map(|(_, flavor)| flavor.clone())).unique();
    let mut moves = vec![Move::Tell(members::job(cluster, &workload), Outcome::Admitted(flavors.collect()))];
    let pod_sets = || workload.spec.pod_sets.iter().zip(&assignments);
    let gated = members::all(cluster, &workload).into_iter().filter(|pod| !pod.spec.scheduling_gates.is_empty());
    let gated = gated.collect_vec();
    for pod in &gated {
        let is_alike = |(own, _): &(&PodSet, _)| own.template.spec.containers == pod.spec.containers;
        let Some((_, assignment)) = pod_sets().find(is_alike).or_else(|| pod_sets().next()) else { continue };
        let mut spec = on_flavors(cluster, &pod.spec, assignment);
        Arc::make_mut(&mut spec).scheduling_gates.retain(|gate| !gate.name.starts_with("kueue."));
        moves.push(Move::Release(pod.clone(), Pod { spec, ..pod.unplaced() }));
    }
    if let Some(owner) = members::owner(&workload).filter(|owner| gated.is_empty() && !owner.is_pod()) {
        for (pod_set, assignment) in pod_sets() {
            let spec = on_flavors(cluster, &pod_set.template.spec, assignment);
            let count = assignment.count.unwrap_or_else(|| workload.pods_left(pod_set));
            moves.extend(with_job(cluster, &owner, |job| {
                job.suspend = false;
                job.parallelism = count.try_into().ok();
                job.template.spec = spec.clone();
            }));
            let pod = Pod { key: owner.key.clone(), labels: labels_of(&owner, pod_set), spec, ..Pod::default() };
            let pod = cluster.admitted(&Pod { owner: Some(Arc::new(owner.as_owner())), ..pod });
            moves.push(Move::Create(owner.clone(), std::iter::repeat_n(pod, count.min(Move::MAX_PODS)).collect()));
        }
    }
    workload.status.conditions.retain(|condition| condition.kind != ADMITTED);
    workload.status.conditions.push(now_true(cluster, ADMITTED));
    moves.push(put(workload));
    moves
}

fn labels_of(owner: &WorkloadId, pod_set: &PodSet) -> Labels {
    let labels = &pod_set.template.metadata.labels;
    let role_label = owner.kind.custom().map(|kind| kind.role_label).filter(|key| !key.is_empty());
    role_label.map_or_else(|| labels.clone(), |key| labels.with(Text::constant(key), pod_set.name.clone()))
}

fn on_flavors(cluster: &Cluster, spec: &PodSpec, assignment: &PodSetAssignment) -> Arc<PodSpec> {
    let mut spec = spec.clone();
    let names = assignment.flavors.iter().map(|(_, flavor)| flavor).unique();
    for flavor in names.filter_map(|name| cluster.objects().flavors.named(name)) {
        spec.node_selector = spec.node_selector.or(&flavor.spec.node_labels);
        spec.tolerations = spec.tolerations.iter().chain(&flavor.spec.tolerations).unique().cloned().collect();
    }
    Arc::new(spec)
}

/// `None` for any owner but a Job.
fn with_job(cluster: &Cluster, id: &WorkloadId, change: impl FnOnce(&mut WorkloadSpec)) -> Option<Move> {
    let mut job = cluster.workload(id).filter(|_| id.kind == WorkloadKind::Job)?.clone();
    change(&mut Arc::make_mut(&mut job).spec);
    Some(Move::Put(Object::Job(job)))
}

/// It loses its pods and its quota, and its job is again as it was submitted.
fn stop(cluster: &Cluster, workload: &QueuedWorkload, by: Option<WorkloadId>) -> Vec<Move> {
    let suspended = members::owner(workload).zip(workload.spec.pod_sets.first()).and_then(|(owner, pod_set)| {
        with_job(cluster, &owner, |job| {
            job.suspend = true;
            job.template.spec = pod_set.template.spec.clone();
        })
    });
    let moves = [
        Move::Tell(members::job(cluster, workload), Outcome::Evicted(by.clone())),
        Move::Remove(members::all(cluster, workload), by),
        put(QueuedWorkload { status: QueuedWorkloadStatus::default(), ..workload.clone() }),
    ];
    moves.into_iter().chain(suspended).collect()
}

/// A job that names a queue is suspended, and gets a Workload. So is one whose pods are to be different.
pub fn intake(cluster: &Cluster, id: &WorkloadId, before: Option<&Object>) -> Vec<Move> {
    let Some(metadata) = cluster.metadata_of(id) else { return Vec::new() };
    let mut workloads = cluster.objects().queued_workloads.in_namespace(&id.key.namespace);
    let known = workloads.find(|workload| members::owner(workload).as_ref() == Some(id));
    let pod_sets = match cluster.custom_workload(id) {
        Some(object) => pod_sets_of(&Object::Custom(object.clone())),
        None => cluster.workload(id).map(|job| pod_sets_of(&Object::Job(job.clone()))).unwrap_or_default(),
    };
    let default = cluster.objects().local_queues.get(&id.key.sibling(&Text::constant("default")));
    let queue = metadata.labels.get(QUEUE_LABEL).or(default.map(|queue| &queue.metadata.name));
    let is_new = before.is_none_or(|before| {
        let old_queue = before.metadata().and_then(|own| own.labels.get(QUEUE_LABEL));
        known.is_some() && (pod_sets_of(before) != pod_sets || old_queue != metadata.labels.get(QUEUE_LABEL))
    });
    let Some(queue) = queue.filter(|_| is_new && !pod_sets.is_empty()) else { return Vec::new() };

    let priority = known.map_or_else(|| priority_of(cluster, metadata, &pod_sets[0]), |own| own.spec.priority);
    let fresh = Meta {
        name: known.map_or_else(|| id.local_name().replace(['/', '.'], "-").into(), |own| own.metadata.name.clone()),
        namespace: id.key.namespace.clone(),
        owner_references: vec![id.as_owner()],
        creation_timestamp: Some(cluster.coverage.as_of + TimeDelta::seconds(1)),
        ..Meta::default()
    };
    // One that is changed while it waits keeps its place.
    let waiting = known.filter(|own| own.status.admission.is_none());
    let workload = QueuedWorkload {
        metadata: waiting.map_or(fresh, |own| own.metadata.clone()),
        spec: QueuedWorkloadSpec {
            queue_name: queue.clone(),
            priority,
            active: waiting.and_then(|own| own.spec.active),
            pod_sets,
        },
        status: QueuedWorkloadStatus::default(),
    };
    let mut moves = vec![Move::Remove(members::all(cluster, &workload), None), Move::Create(id.clone(), Vec::new())];
    moves.extend(waiting.is_none().then(|| Move::Tell(id.clone(), Outcome::Queued)));
    moves.extend(with_job(cluster, id, |job| job.suspend = true));
    moves.push(put(workload));
    moves
}

fn pod_sets_of(job: &Object) -> Vec<PodSet> {
    let pod_set = |name: &str, workload: &Workload, count: i32| PodSet {
        name: name.to_lowercase().into(),
        count: count.try_into().ok(),
        min_count: None,
        template: workload.spec.template.clone(),
    };
    match job {
        Object::Job(job) => {
            let count = job.spec.parallelism.unwrap_or(1).min(job.spec.completions.unwrap_or(i32::MAX));
            vec![pod_set("main", job, count)]
        }
        Object::Custom(object) => {
            let roles = object.roles.iter();
            roles.map(|role| pod_set(&role.name, &role.workload, role.workload.spec.replicas.unwrap_or(1))).collect()
        }
        _ => Vec::new(),
    }
}

fn priority_of(cluster: &Cluster, job: &Meta, pod_set: &PodSet) -> i32 {
    let class = job.labels.get(PRIORITY_LABEL).and_then(|name| cluster.objects().workload_priority_classes.named(name));
    let of_pods = || cluster.admitted(&Pod { key: job.key(), spec: pod_set.template.spec.clone(), ..Pod::default() });
    class.map_or_else(|| of_pods().priority(), |class| class.value)
}
