//! The pods that DaemonSets would put on a new node.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::{Cluster, default_pod};
use crate::model::{ControllerType, PodResources, PodSpec, Text, WorkloadId, WorkloadKind};

pub struct Daemon {
    pub name: Text,
    /// With its template's node affinity, and not that which pins a pod to its node.
    pub spec: PodSpec,
    pub resources: PodResources,
}

/// Each as its newest pod has it, since admission may have changed that, and else as its template does.
pub fn daemons(cluster: &Cluster) -> Vec<Daemon> {
    let sets = cluster.objects().daemon_sets.iter();
    let listed = sets.map(|set| WorkloadId::new(WorkloadKind::DaemonSet, set.metadata.key()));
    let named = cluster.owners().map(|(id, _)| id).filter(|id| id.controller_type() == ControllerType::DaemonSet);
    let daemon = |id: WorkloadId| {
        let template = cluster.workload(&id).map(|set| &set.spec.template.spec);
        let newest = cluster.owned_by(&id).iter().max_by_key(|pod| pod.created);
        let mut spec = PodSpec::clone(newest.map(|pod| &pod.spec).or(template)?);
        Arc::make_mut(&mut spec.affinity).node.required = template.and_then(|own| own.affinity.node.required.clone());
        default_pod(&mut spec);
        Some(Daemon { name: id.key.name, resources: PodResources::incoming(&spec, cluster.features()), spec })
    };
    listed.chain(named.cloned()).unique().filter_map(daemon).collect()
}
