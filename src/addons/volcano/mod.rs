//! Volcano, a scheduler of gangs with queues of its own.

mod cycle;
mod edit;
mod gang;
mod moves;
mod outlook;
mod shares;
mod survey;
mod system;

pub use gang::group_name;
pub use system::{SYSTEM, is_modelled};

use std::sync::Arc;

use super::addon::Addon;
use super::autoscaling::Depth;
use super::queueing::{Admitter, Amendment, GroupEdit, Move, QueueEdit, Registration, Survey};
use crate::cluster::Cluster;
use crate::model::custom::pod_groups::{GroupPhase, PodGroup};
use crate::model::{Key, Kind, Object, Pod, Reference, Text, Time, WorkloadId};

pub const ADDON: Addon = Addon {
    gate_domain: Some("scheduling.volcano.sh"),
    scheduler_gists: &[
        ("once minavailable is satisfied", "waits for its gang"),
        ("tasks in gang unschedulable", "its gang doesn't fit as a whole"),
        ("queue resource quota insufficient", "its queue is over quota"),
    ],
    admitter: Some(&Volcano),
    ..Addon::named(SYSTEM.name)
};

struct Volcano;

fn pod_group<'a>(cluster: &'a Cluster, group: &Reference) -> Option<&'a Arc<PodGroup>> {
    cluster.objects().pod_groups.get(&group.key()).filter(|_| Kind::PodGroup.is_named_by(group) && is_modelled(cluster))
}

impl Admitter for Volcano {
    fn survey(&self, cluster: &Cluster, _: Time, depth: Depth) -> Survey {
        if is_modelled(cluster) { survey::survey(cluster, depth) } else { Survey::default() }
    }

    fn registrations(&self, cluster: &Cluster) -> Vec<Registration> {
        let register = |group: &Arc<PodGroup>| {
            let object = gang::reference(group);
            let job = gang::owner(group).map_or_else(|| object.as_workload(), |id| cluster.parent_of(id));
            Registration { object, job, has_started: group.status.phase == GroupPhase::Running }
        };
        cluster.objects().pod_groups.iter().filter(|_| is_modelled(cluster)).map(register).collect()
    }

    fn members(&self, cluster: &Cluster, group: &Reference) -> Option<Vec<Arc<Pod>>> {
        pod_group(cluster, group).map(|_| gang::pods_by_group(cluster).remove(&group.key()).unwrap_or_default())
    }

    fn is_woken_by(&self, cluster: &Cluster, kind: Kind) -> bool {
        matches!(kind, Kind::Pod | Kind::Node | Kind::PodGroup | Kind::Queue)
            && !cluster.objects().pod_groups.is_empty()
            && is_modelled(cluster)
    }

    fn turn(&self, cluster: &Cluster) -> Vec<Move> {
        moves::turn(cluster)
    }

    fn intake(&self, cluster: &Cluster, job: &WorkloadId, before: Option<&Object>) -> Vec<Move> {
        if is_modelled(cluster) { moves::intake(cluster, job, before) } else { Vec::new() }
    }

    fn places(&self, cluster: &Cluster, pod: &Pod) -> bool {
        gang::group_of(cluster, pod).is_some() && is_modelled(cluster)
    }

    fn edit_queue(&self, cluster: &Cluster, queue: &Key, change: &QueueEdit) -> Option<Result<Amendment, String>> {
        Some(edit::queue(cluster.objects().queues.get(queue)?, change))
    }

    fn queue_setting(&self, cluster: &Cluster, queue: &Key, change: &QueueEdit) -> Option<i64> {
        edit::setting(cluster.objects().queues.get(queue)?, change)
    }

    fn edit_group(
        &self,
        cluster: &Cluster,
        group: &Reference,
        change: &GroupEdit,
    ) -> Option<Result<Amendment, String>> {
        Some(edit::group(cluster, pod_group(cluster, group)?, change))
    }

    fn queues_for(&self, cluster: &Cluster, group: &Reference) -> Vec<Text> {
        let Some(group) = pod_group(cluster, group) else { return Vec::new() };
        let names = cluster.objects().queues.iter().map(|queue| &queue.metadata.name);
        names.filter(|name| **name != group.spec.queue && **name != "root").cloned().collect()
    }

    fn config_key(&self, cluster: &Cluster) -> Option<Key> {
        (!cluster.objects().queues.is_empty()).then(|| system::config_key(cluster))
    }
}
