//! The node autoscaler's turn: it adds nodes for the pods that the scheduler has set aside.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use itertools::Itertools;

use super::controllers::ControllerManager;
use super::decision::Arrival;
use super::nodes::copy_drivers;
use super::world::World;
use crate::addons::autoscaling::{NewNode, Outcome, Prospect, Stall};
use crate::addons::{count_arrival, forecast, forecast_for, has_autoscaler};
use crate::cluster::Cluster;
use crate::model::{MAX_NODES, Object, OrderedBy, Pod, PodSpec};

#[derive(Clone, Debug)]
pub struct NodeAutoscaler {
    /// The real cluster, until a pool is edited and what the real autoscaler did there no longer tells.
    evidence: Option<Arc<Evidence>>,
}

#[derive(Debug)]
struct Evidence {
    cluster: Cluster,
    unserved: OnceLock<HashSet<Arc<PodSpec>>>,
}

impl NodeAutoscaler {
    pub fn new(cluster: &Cluster) -> Self {
        let evidence = || Arc::new(Evidence { cluster: cluster.clone(), unserved: OnceLock::new() });
        Self { evidence: (has_autoscaler(cluster) && cluster.unplaced_count() > 0).then(evidence) }
    }

    pub fn forget_evidence(&mut self) {
        self.evidence = None;
    }

    /// Whether the real one gives such a pod no node, though the model would.
    pub fn is_known_to_fail(&self, pod: &Pod) -> bool {
        let Some(Evidence { cluster, unserved }) = self.evidence.as_deref() else { return false };
        let unserved = unserved.get_or_init(|| {
            let defies_model = |prospect: &Prospect| {
                !prospect.is_coming()
                    && (matches!(prospect.outcome, Outcome::Said(_))
                        || matches!(prospect.stall, Some(Stall::Overdue(_))))
            };
            let prospects = forecast(cluster, cluster.coverage.as_of).prospects;
            let pods =
                prospects.iter().filter(|(_, prospect)| defies_model(prospect)).filter_map(|(key, _)| cluster.pod(key));
            pods.map(|pod| pod.spec.clone()).collect()
        });
        !unserved.is_empty() && unserved.contains(&pod.spec)
    }

    /// The pods that it would look at.
    pub fn clients(&self, world: &World) -> Vec<Arc<Pod>> {
        if !has_autoscaler(world.cluster()) {
            return Vec::new();
        }
        let pods = world.queue.unschedulable_pods().filter(|pod| world.holds(pod) && !self.is_known_to_fail(pod));
        pods.cloned().ordered_by(|pod| pod.key.clone()).collect()
    }

    /// Each node that would come is ready at once. Returns whether there were any.
    pub fn run(world: &mut World, controllers: &mut ControllerManager, pods: &[Arc<Pod>]) -> bool {
        let forecast = forecast_for(world.cluster(), pods, world.cluster().coverage.as_of);
        let coming = forecast.prospects.values().filter(|prospect| prospect.is_coming());
        let counted_on =
            coming.filter_map(|prospect| Some((Arc::as_ptr(prospect.new_node()?), prospect))).into_group_map();
        let room = (2 * MAX_NODES).saturating_sub(world.cluster().nodes().len());
        let nodes = forecast
            .nodes
            .iter()
            .filter_map(|node| Some((node, counted_on.get(&Arc::as_ptr(node))?)))
            .take(room)
            .collect_vec();
        for (sibling, alike) in &nodes.iter().chunk_by(|(node, _)| node.sibling.clone()) {
            let names = alike.map(|(node, prospects)| {
                join(world, node, prospects[0], prospects.iter().all(|prospect| prospect.doubts.is_empty()));
                node.node.name().clone()
            });
            let names = names.collect_vec();
            controllers.alert_daemon_sets(world, &names, sibling.as_ref());
        }
        !nodes.is_empty()
    }
}

fn join(world: &mut World, new: &NewNode, prospect: &Prospect, is_certain: bool) {
    let is_known = world.cluster().node(new.node.name()).is_some();
    world.put(Object::Node(new.node.clone()));
    if let Some(sibling) = new.sibling.as_ref().filter(|_| !is_known) {
        copy_drivers(world, sibling, new.node.name());
    }
    if let Some(count) = count_arrival(world.cluster(), new) {
        world.put(count);
    }
    let arrival =
        Arrival { node: new.node.clone(), pool: new.pool.clone(), title: prospect.title(&new.pool), is_certain };
    world.journal.arrivals.push(arrival);
}
