//! Why nodes that are large enough have no room for a pod now.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::root_cause::{Obstacle, Remark};
use super::stage::distance;
use super::stages::{RejectedNode, names};
use crate::cluster::{Cluster, NodeInfo, NodeSet};
use crate::engine::{Context, Reason};
use crate::model::{Key, Pod, Resource, Resources, Text};

const MAX_ROOMIEST: usize = 4;
const MAX_HOLDERS: usize = 2;
/// With less than this share of a resource unrequested, nodes are simply full, whatever the crumbs add up to.
const FRAGMENTED_PERCENT: i64 = 10;

/// One resource on one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub node: Text,
    pub resource: Resource,
    pub request: i64,
    /// Negative on an overcommitted node.
    pub free: i64,
    pub allocatable: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Room {
    pub nodes: NodeSet,
    /// What the nearest of them lacks. Never empty. The amounts below are of the first one's resource.
    pub nearest: Vec<Shortfall>,
    /// The resources that all of them lack. Empty if some lack one and some another.
    pub lacking_everywhere: Vec<Resource>,
    pub lacking_somewhere: Vec<Resource>,
    /// The few nodes with the most unrequested, and how much.
    pub roomiest: Vec<(Text, i64)>,
    /// What is unrequested on all of them together, if that would be enough.
    pub scattered: Option<i64>,
    /// Whether that is a good share of what they have.
    pub fragmented: bool,
    /// The workloads that request the most on the nearest node.
    pub holders: Vec<(Key, i64)>,
    /// A pod that is not yet on the nearest node, and for which the scheduler keeps room there.
    pub promised_to: Option<Key>,
    /// How much is really in use on the nearest node, in percent.
    pub used_percent: Option<i64>,
}

pub fn shortfalls(judged: RejectedNode<'_>) -> impl Iterator<Item = Shortfall> {
    judged.reasons().filter_map(move |reason| match reason {
        Reason::Short { resource, request, free, allocatable } => Some(Shortfall {
            node: judged.node.name().clone(),
            resource: resource.clone(),
            request: *request,
            free: *free,
            allocatable: *allocatable,
        }),
        _ => None,
    })
}

fn lacks(judged: &RejectedNode<'_>, wanted: &Resource) -> bool {
    judged.reasons().any(|reason| matches!(reason, Reason::Short { resource, .. } if resource == wanted))
}

pub fn no_room(context: &Context<'_>, last: &[RejectedNode<'_>]) -> Option<Room> {
    let Context { cluster, pod, .. } = *context;
    let requested = || context.resources.requests.iter().map(|(resource, _)| resource);
    let lacking_everywhere =
        requested().filter(|resource| last.iter().all(|judged| lacks(judged, resource))).collect_vec();
    let closest = last.iter().min_by_key(|judged| distance(judged.rejections))?;
    // The pods that hold a node's GPUs hold much of its cpu and memory too, but the GPUs are the point.
    let rank = |short: &Shortfall| (!lacking_everywhere.contains(&short.resource), !short.resource.is_extended());
    let nearest = shortfalls(*closest).sorted_by_key(rank).collect_vec();
    let Shortfall { resource, request, allocatable, free, .. } = nearest.first()?;

    let frees = last.iter().map(|judged| {
        let short = shortfalls(*judged).find(|short| short.resource == *resource);
        (judged.node.name(), short.map_or_else(|| judged.node.free(resource), |short| short.free.max(0)))
    });
    let frees = frees.collect_vec();
    let total = frees.iter().fold(0_i64, |sum, (_, free)| sum.saturating_add(*free));
    let whole = last.iter().fold(0_i64, |sum, judged| sum.saturating_add(judged.allocatable(resource)));
    let scattered = (total >= *request && lacking_everywhere.contains(resource)).then_some(total);
    let roomiest = frees
        .into_iter()
        .filter(|(_, free)| *free > 0)
        .k_smallest_by_key(MAX_ROOMIEST, |(name, free)| (Reverse(*free), *name));

    let metrics = cluster.objects().node_metrics.named(closest.node.name());
    let used = metrics.map(|metrics| Resources::from(&metrics.usage).get(resource)).filter(|used| *used > 0);
    let is_promised = (*free).max(0) < closest.node.free(resource);
    Some(Room {
        nodes: names(last),
        roomiest: roomiest.map(|(name, free)| (name.clone(), free)).collect(),
        scattered,
        fragmented: scattered.is_some() && total >= whole / 100 * FRAGMENTED_PERCENT,
        holders: holders(cluster, closest.node, resource),
        promised_to: is_promised.then(|| nominee(cluster, closest.node, pod)).flatten(),
        used_percent: used.and_then(|used| used.checked_mul(100)?.checked_div(*allocatable)),
        lacking_somewhere: requested().filter(|resource| last.iter().any(|judged| lacks(judged, resource))).collect(),
        lacking_everywhere,
        nearest,
    })
}

fn holders(cluster: &Cluster, node: &NodeInfo, resource: &Resource) -> Vec<(Key, i64)> {
    let mut held = BTreeMap::<Key, i64>::new();
    for pod_info in node.pod_infos() {
        let sum = held.entry(cluster.workload_of(&pod_info.pod).key).or_default();
        *sum = sum.saturating_add(pod_info.resources.requests.get(resource));
    }
    let holding = held.into_iter().filter(|(_, amount)| *amount > 0);
    holding.sorted_by_key(|(_, amount)| Reverse(*amount)).take(MAX_HOLDERS).collect()
}

fn nominee(cluster: &Cluster, node: &NodeInfo, pod: &Pod) -> Option<Key> {
    let (_, nominees) = cluster.nominations().find(|(name, _)| *name == node.name())?;
    let rival = nominees.iter().find(|other| other.key != pod.key && other.priority() >= pod.priority())?;
    Some(rival.key.clone())
}

/// Says so if the pods that come with every node already leave too little, so that a new node would be no better.
pub fn beside_daemons(obstacle: &Obstacle, last: &[RejectedNode<'_>], pod: &Pod) -> Option<Remark> {
    let Obstacle::NoRoom(room) = obstacle else { return None };
    let Shortfall { resource, request, .. } = room.nearest.first().filter(|_| !pod.is_tied_to_node())?;
    let most_left = last.iter().try_fold(0, |most, judged| {
        let tied = judged.node.pod_infos().iter().filter(|pod_info| pod_info.pod.is_tied_to_node());
        let whole = judged.node.allocatable.get(resource);
        let left = tied.fold(whole, |left, pod_info| left.saturating_sub(pod_info.resources.requests.get(resource)));
        (left < *request && left < whole).then_some(left.max(most))
    })?;
    Some(Remark::BesideDaemons { resource: resource.clone(), left: most_left })
}
