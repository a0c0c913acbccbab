//! The node autoscaler's turn: it adds nodes for the pods that the scheduler has set aside.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use itertools::Itertools;

use super::controllers::ControllerManager;
use super::decision::Arrival;
use super::nodes::copy_drivers;
use super::world::World;
use crate::addons::autoscaling::{Depth, NewNode};
use crate::addons::{self, count_arrival, forecast_for, has_autoscaler};
use crate::cluster::Cluster;
use crate::model::{MAX_NODES, Object, OrderedBy, Pod, PodSpec, Text};

/// Real nodes get ready one after another, so the first is filled before the next. More than this come several at once.
const MAX_WAVES: usize = 8;

/// A node that is asked for, and has not joined yet.
pub struct Order {
    node: Arc<NewNode>,
    arrival: Arrival,
}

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
            let examples = cluster.waiting_pods().unique_by(|own| Arc::as_ptr(&own.spec)).cloned().collect_vec();
            addons::unserved(cluster, &examples, cluster.coverage.as_of).iter().map(|own| own.spec.clone()).collect()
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

    /// The nodes that would come for these pods, in the waves in which they join.
    pub fn order(cluster: &Cluster, pods: &[Arc<Pod>]) -> VecDeque<Vec<Order>> {
        let forecast = forecast_for(cluster, pods, cluster.coverage.as_of, Depth::Outcomes);
        let coming = forecast.prospects.values().filter(|prospect| prospect.is_coming());
        let counted_on =
            coming.filter_map(|prospect| Some((Arc::as_ptr(prospect.new_node()?), prospect))).into_group_map();
        let order = |new: &Arc<NewNode>| {
            let prospects = counted_on.get(&Arc::as_ptr(new))?;
            let arrival = Arrival {
                node: new.node.clone(),
                pool: new.pool.clone(),
                title: prospects.first()?.title(&new.pool),
                is_certain: prospects.iter().all(|prospect| prospect.doubts.is_empty()),
            };
            Some(Order { node: new.clone(), arrival })
        };
        let room = (2 * MAX_NODES).saturating_sub(cluster.nodes().len());
        let orders = forecast.nodes.iter().filter_map(order).take(room).collect_vec();
        // Pods that are all alike fit the same whichever way the nodes come.
        let served = pods.iter().filter(|pod| forecast.prospects.get(&pod.key).is_some_and(|own| own.is_coming()));
        let waves = if served.map(|pod| &pod.spec).all_equal() { 1 } else { MAX_WAVES };
        let size = orders.len().div_ceil(waves).max(1);
        orders.into_iter().chunks(size).into_iter().map(Iterator::collect).collect()
    }

    /// Each node is ready at once.
    pub fn deliver(world: &mut World, controllers: &mut ControllerManager, wave: Vec<Order>) {
        for (sibling, alike) in &wave.into_iter().chunk_by(|order| order.node.sibling.clone()) {
            let names = alike.map(|order| order.join(world)).collect_vec();
            controllers.alert_daemon_sets(world, &names, sibling.as_ref());
        }
    }
}

impl Order {
    fn join(self, world: &mut World) -> Text {
        let (new, name) = (&self.node, self.node.node.name());
        let is_known = world.cluster().node(name).is_some();
        world.put(Object::Node(new.node.clone()));
        if let Some(sibling) = new.sibling.as_ref().filter(|_| !is_known) {
            copy_drivers(world, sibling, name);
        }
        if let Some(count) = count_arrival(world.cluster(), new) {
            world.put(count);
        }
        world.journal.arrivals.push(self.arrival);
        name.clone()
    }
}
