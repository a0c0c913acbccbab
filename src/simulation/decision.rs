//! What happens in a simulation, one thing at a time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::refusal::Refusal;
use crate::cluster::Cluster;
use crate::engine::{Plugin, Profiles, SchedulingCycle};
use crate::model::{Key, Kind, Node, OrderBy, Pod, Taint, Text, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// As it stood just before.
    pub pod: Arc<Pod>,
    pub action: Action,
    /// How many changes to the cluster its step had made by then.
    pub(super) changes_before: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Placed(Text),
    Stuck,
    /// The pod fits this node once the victims are gone.
    Preempts {
        node: Text,
        victims: Vec<Arc<Pod>>,
    },
    /// `lost` if nothing will replace it.
    Removed {
        cause: RemovalCause,
        lost: bool,
    },
    Blocked(EvictionDenial),
    /// The API server would not create it.
    Refused(Refusal),
}

/// Why a pod goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RemovalCause {
    Rescheduled,
    Evicted,
    Deleted,
    Taint {
        taint: Arc<Taint>,
        after_seconds: i64,
    },
    NodeRemoved,
    PreemptedBy(Key),
    Rollout,
    ScaledDown,
    /// Its job is back in its queue, for the sake of that other one.
    Requeued(Option<WorkloadId>),
    Finished,
}

/// Why an eviction is denied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EvictionDenial {
    Pdb {
        budget: Key,
        healthy: usize,
        needed: usize,
    },
    /// The budget's controller can't tell how many pods there should be, as `owner` has no size that it can read.
    UncountedPdb {
        budget: Key,
        owner: Option<WorkloadId>,
    },
    /// The eviction API gives up on a pod that more than one budget covers.
    SeveralPdbs(Vec<Key>),
    /// The eviction is accepted, but no kubelet is there to end the pod.
    NodeDown,
}

impl EvictionDenial {
    pub fn budgets(&self) -> &[Key] {
        match self {
            Self::Pdb { budget, .. } | Self::UncountedPdb { budget, .. } => std::slice::from_ref(budget),
            Self::SeveralPdbs(all) => all,
            Self::NodeDown => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFailure {
    BackoffLimit(i32),
    /// Its pod failure policy says so.
    Policy,
    /// One index is given up, and the Job fails once the others have ended.
    Index,
}

/// Pods that a controller doesn't create while it waits for another.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub workload: WorkloadId,
    pub missing: usize,
    pub behind: Arc<Pod>,
}

/// A node that an autoscaler has added.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub node: Arc<Node>,
    pub pool: Text,
    /// `NodePool default`.
    pub title: String,
    pub is_certain: bool,
}

/// What a step has to say besides its decisions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// `limit` is the filter that rejects most nodes in the end, or `None` if counting stopped first.
    Fits {
        workload: WorkloadId,
        more: usize,
        limit: Option<Plugin>,
        quota: Option<Text>,
    },
    /// The controller's own object is missing, so its size and template were taken from its pods.
    Inferred(WorkloadId),
    /// Its controller doesn't replace pods when the template changes.
    NoRollout(WorkloadId),
    Paused(WorkloadId),
    /// It can't change its pods' template while they run, so it starts over.
    Recreated(WorkloadId),
    /// One run of the CronJob was started.
    OneRun(WorkloadId),
    /// The CronJob starts no run.
    Suspended(WorkloadId),
    /// Its controller rolls out in steps, and each was taken as promoted at once.
    Promoted(WorkloadId),
    /// An object in a manifest that has a pod template, and is of a kind that isn't in the table of workloads.
    PassedOver(Text),
    ObjectRefused(Kind, Key, Refusal),
    /// Admission sets this field of the workload's pods, whatever its template says.
    Overridden(WorkloadId, Text),
    /// A HorizontalPodAutoscaler will take the replicas back into its range.
    Autoscaled {
        workload: WorkloadId,
        hpa: Text,
        range: RangeInclusive<usize>,
    },
    /// The node controller takes so wide an outage for its own loss of contact, and evicts nothing.
    EvictionsSuspended,
    /// These tolerate the outage for ever, so they stay on their dead node.
    Stranded(usize),
    ScopedQuotaIgnored(Key),
    NothingToPlaceAgain,
    /// A count is of today's nodes, to which an autoscaler may add.
    WithoutNewNodes,
    /// As the real scheduler does on large clusters, only some of the feasible nodes were scored.
    Sampled,
}

/// The working behind one decision of the scheduler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Detail {
    pub nodes: usize,
    /// In the scheduler's order of filters. A node is listed under the first that rejects it.
    pub removed: Vec<(Plugin, Vec<Text>)>,
    /// Every feasible node, the best first.
    pub scores: Vec<Ranked>,
}

/// A feasible node, its total, and its weighted score by plugin.
pub type Ranked = (Text, i64, Vec<(Plugin, i64)>);

impl Decision {
    /// The node that the pod goes to, leaves or can't leave.
    pub fn node(&self) -> Option<&Text> {
        match &self.action {
            Action::Placed(node) | Action::Preempts { node, .. } => Some(node),
            _ => self.pod.node.as_ref(),
        }
    }

    /// Whether it is the scheduler's, and so has a [`Detail`].
    pub fn is_scheduling(&self) -> bool {
        matches!(self.action, Action::Placed(_) | Action::Stuck | Action::Preempts { .. })
    }
}

impl Detail {
    pub(super) fn new(cluster: &Cluster, profiles: &Profiles, pod: &Pod) -> Self {
        let cycle = SchedulingCycle::new(cluster, profiles, pod);
        let (mut removed, mut feasible) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (index, node) in cluster.nodes().iter().enumerate() {
            match cycle.stopped_by(node) {
                Some(plugin) => removed.entry(plugin).or_default().push(node.name().clone()),
                None => feasible.push(index),
            }
        }
        let mut removed = Vec::from_iter(removed);
        removed.order_by(|(plugin, _)| cycle.profile().filters.iter().position(|known| known == plugin));
        let scores = cycle.rank(&feasible).into_iter();
        let scores = scores.map(|score| (cluster.nodes()[score.node].name().clone(), score.total, score.by_plugin));
        Self { nodes: cluster.nodes().len(), removed, scores: scores.collect() }
    }
}
