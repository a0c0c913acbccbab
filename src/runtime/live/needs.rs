//! The kinds that an answer can't do without.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::addons::has_queues;
use crate::cluster::Cluster;
use crate::engine::inputs;
use crate::model::{Kind, Need, Pod, WorkloadKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// Those that the verdicts on the waiting pods rest on.
    Verdicts,
    /// A simulation may move any pod, and has controllers, budgets and admission take part.
    Simulations,
    /// As for simulations, and the usage of every pod.
    Everything,
}

/// The requests for usage have a short limit of their own.
const ALWAYS: [Kind; 4] = [Kind::Pod, Kind::Node, Kind::NodeMetrics, Kind::PodMetrics];
const FOR_QUEUES: [Kind; 8] = [
    Kind::QueuedWorkload,
    Kind::LocalQueue,
    Kind::ClusterQueue,
    Kind::Cohort,
    Kind::ResourceFlavor,
    Kind::PodGroup,
    Kind::Queue,
    Kind::Namespace,
];
const FOR_SIMULATIONS: [Kind; 5] = [Kind::Pdb, Kind::Quota, Kind::LimitRange, Kind::PriorityClass, Kind::RuntimeClass];

impl Needs {
    /// As far as the objects so far show.
    pub fn kinds(self, cluster: &Cluster) -> BTreeSet<Kind> {
        let mut kinds = BTreeSet::from(ALWAYS);
        kinds.extend(FOR_QUEUES.into_iter().filter(|_| has_queues(cluster)));
        let mut add_inputs = |pod: &Arc<Pod>| kinds.extend(inputs(cluster, pod).into_iter().map(|(kind, _)| kind));
        if self == Self::Verdicts {
            cluster.waiting_pods().filter(|pod| pod.node.is_none()).for_each(add_inputs);
            return kinds;
        }
        cluster.objects().pods.iter().for_each(&mut add_inputs);
        kinds
            .extend(WorkloadKind::KNOWN.iter().filter_map(Kind::of_workload).filter(|kind| kind.need() != Need::Never));
        kinds.extend(FOR_SIMULATIONS);
        kinds
    }
}
