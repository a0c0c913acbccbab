//! What the model of a queue or a gang scheduler can be asked.

use std::sync::Arc;

use super::edit::{Amendment, GroupEdit, QueueEdit};
use super::group::Group;
use super::load::QueueLoad;
use crate::addons::autoscaling::Depth;
use crate::cluster::Cluster;
use crate::model::{Key, Kind, Object, Pod, Reference, Text, Time, WorkloadId};

pub trait Admitter: Sync {
    /// The groups that wait or have pods that do. Only [`Depth::Reasons`] tells which of them never start.
    fn survey(&self, cluster: &Cluster, now: Time, depth: Depth) -> Survey;

    /// All of its groups, without a look at why they wait.
    fn registrations(&self, cluster: &Cluster) -> Vec<Registration>;

    /// `None` if the group is not one of its own.
    fn members(&self, cluster: &Cluster, group: &Reference) -> Option<Vec<Arc<Pod>>>;

    /// Whether a change to an object of this kind may let a group start.
    fn is_woken_by(&self, cluster: &Cluster, kind: Kind) -> bool;

    /// What it would do next.
    fn turn(&self, cluster: &Cluster) -> Vec<Move>;

    /// What it does about a job that is new, or has changed since it was as `before`.
    fn intake(&self, _cluster: &Cluster, _job: &WorkloadId, _before: Option<&Object>) -> Vec<Move> {
        Vec::new()
    }

    /// Whether the pod gets its node from [`Self::turn`], and not from the scheduler.
    fn places(&self, _cluster: &Cluster, _pod: &Pod) -> bool {
        false
    }

    /// `None` if it has no such queue. The error is a clause.
    fn edit_queue(&self, _cluster: &Cluster, _queue: &Key, _edit: &QueueEdit) -> Option<Result<Amendment, String>> {
        None
    }

    /// The amount or the weight that the edit would replace. `None` for one that the queue doesn't set.
    fn queue_setting(&self, _cluster: &Cluster, _queue: &Key, _edit: &QueueEdit) -> Option<i64> {
        None
    }

    fn edit_group(
        &self,
        _cluster: &Cluster,
        _group: &Reference,
        _edit: &GroupEdit,
    ) -> Option<Result<Amendment, String>> {
        None
    }

    /// The other queues that the group could name.
    fn queues_for(&self, _cluster: &Cluster, _group: &Reference) -> Vec<Text> {
        Vec::new()
    }

    /// The ConfigMap with its settings, if it is in use.
    fn config_key(&self, _cluster: &Cluster) -> Option<Key> {
        None
    }
}

#[derive(Default)]
pub struct Survey {
    /// Those of one queue are in the order of its line.
    pub groups: Vec<Group>,
    pub queues: Vec<QueueLoad>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    pub object: Reference,
    /// Its owner, or else the group itself.
    pub job: WorkloadId,
    pub has_started: bool,
}

pub enum Move {
    Put(Object),
    /// The only new pods that this job gets. They are yet to be named.
    Create(WorkloadId, Vec<Pod>),
    /// A gated pod, and what it is without its gate.
    Release(Arc<Pod>, Pod),
    Bind(Arc<Pod>, Text),
    /// The pods of a job that loses its quota, and the job that takes it.
    Remove(Vec<Arc<Pod>>, Option<WorkloadId>),
    Tell(WorkloadId, Outcome),
}

impl Move {
    /// The most pods that Kubernetes supports in one cluster.
    pub const MAX_PODS: usize = 150_000;
}

/// What has become of a job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With the flavors that it has got.
    Admitted(Vec<Text>),
    /// With the job that takes its quota, unless it was stopped.
    Evicted(Option<WorkloadId>),
    Queued,
    Finished,
}
