//! Kueue, which keeps jobs suspended and pods gated until their queue has the quota.

mod applicant;
mod cycles;
mod edit;
mod events;
mod flavors;
mod ledger;
mod load;
mod members;
mod moves;
mod preemption;
mod survey;
mod system;
mod tree;

use std::sync::Arc;

use super::addon::{Addon, Queueing};
use super::autoscaling::Depth;
use super::queueing::{Admitter, Amendment, GroupEdit, Move, QueueEdit, Registration, Survey};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{ADMITTED, QueuedWorkload};
use crate::model::{Key, Kind, Object, Pod, Reference, Text, Time, WorkloadId};

pub const ADDON: Addon = Addon {
    keeps_event: events::wrote,
    gate_domain: Some("kueue.x-k8s.io"),
    queue: Some(Queueing {
        kind: Kind::QueuedWorkload,
        label: system::QUEUE_LABEL,
        about_pod: events::about_pod,
        about_job: events::about_job,
        tells_of_a_turn: events::tells_of_a_turn,
    }),
    admitter: Some(&Kueue),
    ..Addon::named(system::SYSTEM.name)
};

struct Kueue;

fn workload<'a>(cluster: &'a Cluster, group: &Reference) -> Option<&'a Arc<QueuedWorkload>> {
    cluster.objects().queued_workloads.get(&group.key()).filter(|_| Kind::QueuedWorkload.is_named_by(group))
}

impl Admitter for Kueue {
    fn survey(&self, cluster: &Cluster, now: Time, _: Depth) -> Survey {
        if system::is_in_use(cluster) { survey::survey(cluster, now) } else { Survey::default() }
    }

    fn registrations(&self, cluster: &Cluster) -> Vec<Registration> {
        let register = |workload: &Arc<QueuedWorkload>| {
            let object = members::reference(workload);
            let job = members::owner(workload).unwrap_or_else(|| object.as_workload());
            Registration { object, job, has_started: workload.is(ADMITTED) }
        };
        cluster.objects().queued_workloads.iter().map(register).collect()
    }

    fn members(&self, cluster: &Cluster, group: &Reference) -> Option<Vec<Arc<Pod>>> {
        Some(members::all(cluster, workload(cluster, group)?))
    }

    fn is_woken_by(&self, cluster: &Cluster, kind: Kind) -> bool {
        use Kind::{ClusterQueue, Cohort, LocalQueue, Namespace, QueuedWorkload, ResourceFlavor};
        matches!(kind, QueuedWorkload | LocalQueue | ClusterQueue | Cohort | ResourceFlavor | Namespace)
            && system::is_in_use(cluster)
    }

    fn turn(&self, cluster: &Cluster) -> Vec<Move> {
        moves::turn(cluster)
    }

    fn intake(&self, cluster: &Cluster, job: &WorkloadId, before: Option<&Object>) -> Vec<Move> {
        if system::is_in_use(cluster) { moves::intake(cluster, job, before) } else { Vec::new() }
    }

    fn edit_queue(&self, cluster: &Cluster, queue: &Key, change: &QueueEdit) -> Option<Result<Amendment, String>> {
        let objects = cluster.objects();
        let local = objects.local_queues.get(queue).map(|own| edit::local_queue(own, change));
        local.or_else(|| Some(edit::cluster_queue(objects.cluster_queues.get(queue)?, change)))
    }

    fn queue_setting(&self, cluster: &Cluster, queue: &Key, change: &QueueEdit) -> Option<i64> {
        edit::setting(cluster.objects().cluster_queues.get(queue)?, change)
    }

    fn edit_group(
        &self,
        cluster: &Cluster,
        group: &Reference,
        change: &GroupEdit,
    ) -> Option<Result<Amendment, String>> {
        Some(edit::workload(cluster, workload(cluster, group)?, change))
    }

    fn queues_for(&self, cluster: &Cluster, group: &Reference) -> Vec<Text> {
        let Some(workload) = workload(cluster, group) else { return Vec::new() };
        let names = cluster.objects().local_queues.in_namespace(&group.namespace).map(|own| &own.metadata.name);
        names.filter(|name| **name != workload.spec.queue_name).cloned().collect()
    }

    fn config_key(&self, cluster: &Cluster) -> Option<Key> {
        system::is_in_use(cluster).then(|| system::config_key(cluster))
    }
}
