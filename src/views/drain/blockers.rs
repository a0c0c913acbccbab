//! What keeps a drain from ending well.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::{Cluster, NodeInfo};
use crate::model::custom_kinds::marks::DO_NOT_DISRUPT;
use crate::model::{Node, OrderedBy, Pod, Text, WorkloadId};
use crate::simulation::{EvictionDenial, JobFailure, Refusal};

#[derive(Clone, Debug, PartialEq)]
pub enum Hindrance {
    /// With the number of replicas that gives the budget one to spare, if a simulation has found one.
    Denied {
        denial: EvictionDenial,
        replicas: Option<usize>,
    },
    BarePod,
    /// Its volume is on its node.
    LocalVolume,
    /// It fits no other node, not even a copy of its own.
    TiedToNode,
    /// Spare nodes were added, and it still got none.
    NoRoom,
    Refused(Refusal),
    JobFails(JobFailure),
    DoNotDisrupt,
    EmptyDir,
}

impl Hindrance {
    /// Its stable name in JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Denied { denial: EvictionDenial::NodeDown, .. } => "node-down",
            Self::Denied { .. } => "budget",
            Self::BarePod => "bare-pod",
            Self::LocalVolume => "local-volume",
            Self::TiedToNode => "tied-to-node",
            Self::NoRoom => "no-room",
            Self::Refused(_) => "refused",
            Self::JobFails(_) => "job-fails",
            Self::DoNotDisrupt => "do-not-disrupt",
            Self::EmptyDir => "empty-dir",
        }
    }

    /// Whether it is about this pod of its workload. A database's primary may have a budget of its own.
    fn concerns(&self, cluster: &Cluster, pod: &Pod) -> bool {
        match self {
            Self::DoNotDisrupt | Self::EmptyDir => Self::of_pod(pod).contains(self),
            Self::Denied { denial, .. } => {
                denial.budgets().iter().filter_map(|key| cluster.objects().pdbs.get(key)).all(|own| own.selects(pod))
            }
            _ => true,
        }
    }

    /// Those that show in the pod itself.
    pub(super) fn of_pod(pod: &Pod) -> impl Iterator<Item = Self> + use<> {
        let has_scratch = pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some());
        let all = [
            (pod.controller().is_none(), Self::BarePod),
            (pod.spec.marks.is_pinned, Self::DoNotDisrupt),
            (has_scratch, Self::EmptyDir),
        ];
        all.into_iter().filter_map(|(applies, own)| applies.then_some(own))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    pub hindrance: Hindrance,
    /// `None` where it is a node itself.
    pub workload: Option<WorkloadId>,
    /// The workload's pods on the nodes, as they are today.
    pub pods: Vec<Arc<Pod>>,
    pub nodes: Vec<Text>,
}

impl Blocker {
    /// A drain gets past an `emptyDir` with a flag, and nearly every pod has one.
    pub fn is_serious(&self) -> bool {
        self.hindrance != Hindrance::EmptyDir
    }
}

/// The pods that a drain evicts.
pub fn guests(node: &NodeInfo) -> impl Iterator<Item = &Arc<Pod>> {
    node.pod_infos().iter().map(|info| &info.pod).filter(|pod| !pod.is_tied_to_node())
}

pub fn is_pinned(node: &Node) -> bool {
    node.metadata.annotation(DO_NOT_DISRUPT).is_some_and(|value| *value == "true")
}

/// Each sort once for a workload.
#[derive(Default)]
pub struct Findings(BTreeMap<(WorkloadId, &'static str), Hindrance>);

impl Findings {
    pub fn note(&mut self, workload: WorkloadId, hindrance: Hindrance) {
        self.0.entry((workload, hindrance.kind())).or_insert(hindrance);
    }

    /// With those that take no simulation to see. The serious ones come first.
    pub fn into_blockers(mut self, cluster: &Cluster, nodes: &[&Arc<NodeInfo>]) -> Vec<Blocker> {
        let by_workload =
            nodes.iter().flat_map(|node| guests(node)).cloned().into_group_map_by(|pod| cluster.workload_of(pod));
        for (id, pods) in &by_workload {
            for hindrance in pods.iter().flat_map(|pod| Hindrance::of_pod(pod)) {
                self.note(id.clone(), hindrance);
            }
        }
        let of_workloads = self.0.into_iter().map(|((id, _), hindrance)| {
            let mut pods = by_workload.get(&id).cloned().unwrap_or_default();
            pods.retain(|pod| hindrance.concerns(cluster, pod));
            let nodes = pods.iter().filter_map(|pod| pod.node.clone()).unique().collect();
            Blocker { hindrance, workload: Some(id), pods, nodes }
        });
        let pinned = nodes.iter().filter(|info| is_pinned(&info.node)).map(|info| info.name().clone()).collect_vec();
        let of_nodes = (!pinned.is_empty()).then(|| Blocker {
            hindrance: Hindrance::DoNotDisrupt,
            workload: None,
            pods: Vec::new(),
            nodes: pinned,
        });
        of_workloads.chain(of_nodes).ordered_by(|own| (!own.is_serious(), own.hindrance.kind())).collect()
    }
}
