//! What could go wrong, and what would bring it about.

use std::sync::Arc;

use crate::diagnosis::Diagnosis;
use crate::engine::Plugin;
use crate::model::{Key, Pod, Text, WorkloadId};
use crate::simulation::{EvictionDenial, JobFailure, Refusal, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Risks {
    /// The gravest first, and of those what can strike at any moment.
    pub risks: Vec<Risk>,
    /// How many suspect workloads and nodes were left out for the cluster's size.
    pub unchecked: usize,
    /// How many of the changes that were tried do no harm only because an autoscaler adds nodes.
    pub elastic: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Risk {
    pub threat: Threat,
    /// What brings it about, for What-if.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Threat {
    /// The pod runs, but its replacement wouldn't.
    Restart {
        workload: WorkloadId,
        pod: Key,
        why: Why,
    },
    Rollout {
        workload: WorkloadId,
        done: usize,
        of: usize,
        why: Why,
    },
    /// `fitting` replicas fit, where the autoscaler may ask for `max`.
    Autoscaler {
        workload: WorkloadId,
        max: usize,
        fitting: usize,
        limit: Option<Plugin>,
        quota: Option<Text>,
    },
    Zone {
        zone: Text,
        nodes: usize,
        stranded: Vec<Stranded>,
        lost: Vec<Key>,
    },
    Drain {
        node: Text,
        blocked: Vec<(Arc<Pod>, EvictionDenial)>,
        stranded: Vec<Stranded>,
        lost: Vec<Key>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Why {
    Stuck(Box<Diagnosis>),
    Refused(Refusal),
    /// Its controller waits for this pod first.
    Held(Arc<Pod>),
    JobFails(JobFailure),
}

/// A workload some of whose pods find no new node. Services come first, and of those the ones that are down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stranded {
    pub workload: WorkloadId,
    pub pods: usize,
    /// Whether none of its pods is left running.
    pub down: bool,
}

impl Stranded {
    pub fn is_outage(&self) -> bool {
        self.down && !self.workload.kind.is_batch()
    }
}

impl Threat {
    /// For a threat that is one workload's own.
    pub fn workload(&self) -> Option<&WorkloadId> {
        match self {
            Self::Restart { workload, .. } | Self::Rollout { workload, .. } | Self::Autoscaler { workload, .. } => {
                Some(workload)
            }
            Self::Zone { .. } | Self::Drain { .. } => None,
        }
    }

    /// For a loss of nodes: the workloads whose pods find no other, and the bare pods that are lost.
    pub fn casualties(&self) -> (&[Stranded], &[Key]) {
        match self {
            Self::Zone { stranded, lost, .. } | Self::Drain { stranded, lost, .. } => (stranded, lost),
            _ => (&[], &[]),
        }
    }

    /// Whether it concerns a workload or a pod of the namespace.
    pub fn touches(&self, namespace: &Text) -> bool {
        let (stranded, lost) = self.casualties();
        let blocked = if let Self::Drain { blocked, .. } = self { &blocked[..] } else { &[] };
        let workloads = self.workload().into_iter().chain(stranded.iter().map(|own| &own.workload));
        let mut keys = workloads.map(|id| &id.key).chain(lost).chain(blocked.iter().map(|(pod, _)| &pod.key));
        keys.any(|key| key.namespace == *namespace)
    }
}
