//! Emptying nodes, the least used first, onto the fullest that the scheduler's filters allow.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::addons::{Virtual, pool_of};
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::{Profiles, SchedulingCycle};
use crate::fixes::sizing::Sizing;
use crate::model::{Key, Kind, OrderedBy, Pod, Resource, Resources, Text, WorkloadId};
use crate::simulation::{CancelToken, Cancelled};
use crate::views::capacity::NodeLoad;

/// After so many nodes of a pool in a row could not be emptied, the fuller ones won't be either.
const MAX_FAILURES: usize = 8;

/// With each pod where it is, and asking for what is suggested.
pub fn resized(cluster: &Cluster, sizings: &[(&WorkloadId, &Sizing)]) -> Cluster {
    let mut after = cluster.clone();
    for (id, sizing) in sizings {
        // Replicas go on sharing one spec.
        let mut specs = HashMap::default();
        for pod in cluster.pods_of(id) {
            let spec = specs.entry(Arc::as_ptr(&pod.spec)).or_insert_with(|| {
                let (mut labels, mut spec) = (pod.labels.clone(), pod.spec.clone());
                sizing.edit(pod).apply(&mut labels, &mut spec).map_or_else(|_| pod.spec.clone(), |()| spec)
            });
            after.put_pod(Pod { spec: spec.clone(), status: None, ..Pod::clone(pod) });
        }
    }
    after
}

#[derive(Clone)]
struct Packer<'a> {
    cluster: Cluster,
    profiles: &'a Profiles,
    /// The fullest first, each with what it has free.
    targets: Vec<(Text, Resources)>,
}

impl Packer<'_> {
    fn place(&mut self, pod: &Arc<Pod>) -> bool {
        let (unplaced, info) = (pod.unplaced(), self.cluster.pod_info(pod));
        let requests = &info.resources.requests;
        let cycle = SchedulingCycle::new(&self.cluster, self.profiles, &unplaced);
        let takes_it = |name: &Text| self.cluster.node(name).is_some_and(|node| cycle.stopped_by(node).is_none());
        let found = self.targets.iter().position(|(name, free)| free.covers(requests) && takes_it(name));
        drop(cycle);
        let Some((node, free)) = found.map(|index| &mut self.targets[index]) else { return false };
        free.subtract(requests);
        self.cluster.put_pod(Pod { node: Some(node.clone()), phase: pod.phase, ..unplaced });
        true
    }

    /// `None` if one of its pods gets no other node.
    fn without(&self, name: &Text) -> Option<Self> {
        let mut after = self.clone();
        let pods = self.cluster.node(name)?.pod_infos();
        for info in pods {
            after.cluster.delete(Kind::Pod, &info.pod.key);
        }
        after.cluster.delete(Kind::Node, &Key::global(name));
        after.targets.retain(|(own, _)| own != name);
        let movers = pods.iter().filter(|info| !info.pod.is_tied_to_node() && !info.pod.is_terminating());
        let mut largest_first = movers.ordered_by(|info| info.resources.requests.get(&Resource::Cpu)).rev();
        largest_first.all(|info| after.place(&info.pod)).then_some(after)
    }
}

fn is_worker(node: &NodeInfo) -> bool {
    Virtual::of(&node.node).is_none() && !node.labels().has("node-role.kubernetes.io/control-plane")
}

/// A pool keeps a node in each of its zones, or pods would seem well spread within one.
pub fn spare_nodes(cluster: Cluster, profiles: &Profiles, token: &CancelToken) -> Result<Vec<Text>, Cancelled> {
    let loads = cluster.nodes().iter().map(|info| NodeLoad::of(&cluster, info)).filter(NodeLoad::is_open);
    let emptiest_first = loads.ordered_by(NodeLoad::fullness).map(|load| load.info).collect_vec();
    let targets =
        emptiest_first.iter().rev().map(|info| (info.name().clone(), info.allocatable.less(&info.totals.requests)));
    let waiting = cluster.waiting_pods().filter(|pod| pod.node.is_none()).cloned().collect_vec();
    let mut packer = Packer { targets: targets.collect(), cluster, profiles };
    // Room that a waiting pod could use is not to spare.
    for alike in waiting.chunk_by(|a, b| Arc::ptr_eq(&a.spec, &b.spec)) {
        token.check()?;
        alike.iter().all(|pod| packer.place(pod));
    }
    let home = |info: &NodeInfo| (pool_of(&info.node), info.node.zone().cloned());
    let mut left = emptiest_first.iter().counts_by(|info| home(info));
    let (mut failures, mut spare) = (HashMap::<_, usize>::default(), Vec::new());
    for info in emptiest_first.iter().filter(|info| is_worker(info)) {
        token.check()?;
        let (left, failures) = (left.entry(home(info)).or_default(), failures.entry(home(info)).or_default());
        if *left == 1 || *failures == MAX_FAILURES {
            continue;
        }
        if let Some(after) = packer.without(info.name()) {
            (packer, *left, *failures) = (after, *left - 1, 0);
            spare.push(info.name().clone());
        } else {
            *failures += 1;
        }
    }
    Ok(spare)
}
