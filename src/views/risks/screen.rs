//! A quick look at every workload, to find what is worth simulating.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::cluster::Cluster;
use crate::engine::{BatchPlacer, SchedulingCycle};
use crate::model::{ControllerType, Pod, Text, WorkloadId, WorkloadKind};
use crate::simulation::{CancelToken, Cancelled, Simulation, eviction_denial, follows};

/// Up to this many nodes everything is simulated. Beyond, only what a quick screening finds suspect.
pub const SMALL_CLUSTER: usize = 100;
/// With this many nodes to go to, a pod finds one even if all that shared its node need one too.
const AMPLE: usize = 16;
/// On a large cluster, of each workload.
const MAX_PODS_TRIED: usize = 3;

#[derive(Default)]
pub struct Suspects<'a> {
    pub restarts: Vec<(&'a WorkloadId, &'a Arc<Pod>)>,
    pub rollouts: Vec<&'a WorkloadId>,
    pub nodes: BTreeSet<&'a Text>,
}

pub fn suspects<'a>(
    base: &'a Simulation,
    workloads: &'a BTreeMap<WorkloadId, Vec<&'a Arc<Pod>>>,
    token: &CancelToken,
) -> Result<Suspects<'a>, Cancelled> {
    let each = workloads.par_iter().map(|(id, pods)| {
        token.check()?;
        token.advance(1);
        Ok(of_workload(base, id, pods))
    });
    let mut all = Suspects::default();
    for found in each.collect::<Result<Vec<_>, _>>()? {
        all.restarts.extend(found.restarts);
        all.rollouts.extend(found.rollouts);
        all.nodes.extend(found.nodes);
    }
    if base.cluster().nodes().len() <= SMALL_CLUSTER {
        all.nodes.extend(base.cluster().nodes().iter().map(|node| node.name()));
    }
    Ok(all)
}

/// Whether the pod's node has changed since, in a way that would now keep the pod off it.
fn has_outstayed(cluster: &Cluster, pod: &Pod) -> bool {
    cluster.node_of(pod).is_some_and(|info| {
        let node = &info.node;
        let spec = &pod.spec;
        let taken = &info.totals.requests;
        let room = &info.allocatable;
        node.spec.unschedulable
            || node
                .spec
                .taints
                .iter()
                .any(|taint| taint.repels() && !taint.is_tolerated(&spec.tolerations, cluster.features()))
            || !spec.admits(node)
            || taken.iter().any(|(resource, amount)| amount > room.get(&resource))
    })
}

fn of_workload<'a>(base: &'a Simulation, id: &'a WorkloadId, pods: &[&'a Arc<Pod>]) -> Suspects<'a> {
    let cluster = base.cluster();
    let mut found = Suspects::default();
    let is_small = cluster.nodes().len() <= SMALL_CLUSTER;
    let running =
        pods.iter().copied().filter(|pod| pod.occupied_node().is_some() && !pod.is_terminating()).collect_vec();
    let Some(first) = running.first().copied().filter(|pod| !pod.is_mirror()) else { return found };
    let hosts = running.iter().filter_map(|pod| pod.node.as_ref());
    if id.is_pod() {
        found.nodes.extend(hosts);
        return found;
    }

    let is_whole = !pods.iter().any(|pod| pod.node.is_none());
    let has_drifted = matches!(id.kind, WorkloadKind::StatefulSet | WorkloadKind::ReplicaSet)
        && cluster.workload(id).is_some_and(|set| !follows(first, &set.spec.template));
    let has_policies = cluster.objects().quotas.in_namespace(first.namespace()).next().is_some()
        || cluster.objects().limit_ranges.in_namespace(first.namespace()).next().is_some();
    let outstayed = running.iter().copied().filter(|pod| has_outstayed(cluster, pod));
    let tried =
        outstayed.take(if is_small { usize::MAX } else { MAX_PODS_TRIED }).chain([first]).unique_by(|pod| &pod.key);
    let mut is_tight = false;
    for pod in tried {
        let again = pod.unplaced();
        let placer = BatchPlacer::new(SchedulingCycle::new(cluster, base.profiles(), &again));
        let elsewhere = placer.scan(0).filter(|index| placer.fits(*index)).take(AMPLE).count();
        let fits_back = || {
            let node = cluster.node_of(pod)?;
            let own = node.pod_infos().iter().find(|pod_info| pod_info.pod.key == pod.key)?;
            Some(placer.cycle().admits(node, &[own]))
        };
        is_tight |= elsewhere < AMPLE;
        if has_drifted || (is_small && has_policies) || (elsewhere == 0 && fits_back() != Some(true)) {
            found.restarts.push((id, pod));
        }
    }
    let surges = id.controller_type() != ControllerType::StatefulSet && id.kind.rolls();
    if surges && (is_small || id.controller_type() != ControllerType::DaemonSet) && is_whole && (is_tight || is_small) {
        found.rollouts.push(id);
    }
    if id.controller_type() != ControllerType::DaemonSet && (is_tight || eviction_denial(cluster, first).is_some()) {
        found.nodes.extend(hosts);
    }
    found
}
