//! What the cluster's queues and gang schedulers make of its jobs, all of them together.

use std::sync::Arc;

use foldhash::HashMap;

use super::autoscaling::{Depth, Forecast};
use super::queueing::{Amendment, Cause, Group, GroupEdit, Outlook, QueueEdit, QueueLoad, Registration};
use super::table::admitters;
use crate::cluster::Cluster;
use crate::model::{Key, Kind, Pod, Reference, Text, Time};

#[derive(Debug, Default)]
pub struct Queues {
    /// Those of one queue are in the order of its line.
    pub groups: Vec<Arc<Group>>,
    pub loads: Vec<QueueLoad>,
    by_pod: HashMap<Key, Arc<Group>>,
}

impl Queues {
    pub fn of(cluster: &Cluster, forecast: &Forecast, now: Time) -> Self {
        let mut all = Self::default();
        // A queue that is half loaded would seem to have quota to spare.
        let admitters = admitters().filter(|_| !cluster.coverage.is_loading());
        for survey in admitters.map(|admitter| admitter.survey(cluster, now, Depth::Reasons)) {
            all.loads.extend(survey.queues);
            for group in survey.groups {
                let group = Arc::new(with_new_nodes(group, forecast));
                for pod in &group.unplaced {
                    // One system may admit a pod that another then places.
                    let known = all.by_pod.get(&pod.key);
                    if known.is_none_or(|known| known.outlook == Outlook::Released) {
                        all.by_pod.insert(pod.key.clone(), group.clone());
                    }
                }
                all.groups.push(group);
            }
        }
        all
    }

    pub fn group_of(&self, pod: &Pod) -> Option<&Arc<Group>> {
        self.by_pod.get(&pod.key)
    }
}

fn with_new_nodes(group: Group, forecast: &Forecast) -> Group {
    let lacks_only_nodes = matches!(group.deciding_causes(), [Cause::Nodes(Some(_))]);
    let mut prospects = group.unplaced.iter().filter_map(|pod| forecast.prospects.get(&pod.key));
    if lacks_only_nodes && prospects.any(|prospect| prospect.is_coming() && prospect.new_node().is_some()) {
        Group { outlook: Outlook::NodeComing, ..group }
    } else {
        group
    }
}

/// Whether it has any queue to show.
pub fn has_queues(cluster: &Cluster) -> bool {
    let objects = cluster.objects();
    !(objects.cluster_queues.is_empty() && objects.queued_workloads.is_empty() && objects.queues.is_empty())
}

/// The queues that a fix may change.
pub fn queue_objects(cluster: &Cluster) -> Vec<Reference> {
    let objects = cluster.objects();
    let with_quota = objects.cluster_queues.iter().map(|queue| Kind::ClusterQueue.reference(&queue.metadata.key()));
    with_quota.chain(objects.queues.iter().map(|queue| Kind::Queue.reference(&queue.metadata.key()))).collect()
}

pub fn registrations(cluster: &Cluster) -> Vec<Registration> {
    admitters().flat_map(|admitter| admitter.registrations(cluster)).collect()
}

pub fn members(cluster: &Cluster, group: &Reference) -> Vec<Arc<Pod>> {
    admitters().find_map(|admitter| admitter.members(cluster, group)).unwrap_or_default()
}

/// Whether the pod is placed together with its gang.
pub fn is_placed_with_gang(cluster: &Cluster, pod: &Pod) -> bool {
    admitters().any(|admitter| admitter.places(cluster, pod))
}

/// `None` if there is no such queue.
pub fn edit_queue(cluster: &Cluster, queue: &Key, edit: &QueueEdit) -> Option<Result<Amendment, String>> {
    // Two systems may each have a queue of one name.
    admitters().filter_map(|admitter| admitter.edit_queue(cluster, queue, edit)).min_by_key(Result::is_err)
}

/// The amount or the weight that the edit would replace.
pub fn queue_setting(cluster: &Cluster, queue: &Key, edit: &QueueEdit) -> Option<i64> {
    admitters().find_map(|admitter| admitter.queue_setting(cluster, queue, edit))
}

pub fn edit_group(cluster: &Cluster, group: &Reference, edit: &GroupEdit) -> Result<Amendment, String> {
    let edited = admitters().find_map(|admitter| admitter.edit_group(cluster, group, edit));
    edited.unwrap_or_else(|| Err(format!("unpend has no model of the queue of {}", group.title())))
}

/// The queues that the group could name.
pub fn queues_for(cluster: &Cluster, group: &Reference) -> Vec<Text> {
    admitters().flat_map(|admitter| admitter.queues_for(cluster, group)).collect()
}

/// The ConfigMaps with the settings of those that are in use.
pub fn config_keys(cluster: &Cluster) -> Vec<Key> {
    admitters().filter_map(|admitter| admitter.config_key(cluster)).collect()
}
