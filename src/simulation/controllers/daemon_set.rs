//! DaemonSets: one pod on each node that the template admits.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::controller::Controller;
use super::replica_set::named_after_owner;
use super::template::as_model;
use crate::model::{
    CORDON_TAINT, ControllerType, Effect, Features, NAME_FIELD, NOT_READY_TAINT, Node, NodeSelector, NodeTerm,
    OrderedBy, Pod, PodTemplate, Requirement, Text, Toleration, TolerationOperator, UNREACHABLE_TAINT, scaled_up,
};
use crate::simulation::decision::RemovalCause;
use crate::simulation::pods::{self, is_live, pods_on};
use crate::simulation::world::World;

/// The taints that the controller has every one of its pods tolerate.
const TOLERATED: [(&str, Effect); 6] = [
    (NOT_READY_TAINT, Effect::NoExecute),
    (UNREACHABLE_TAINT, Effect::NoExecute),
    ("node.kubernetes.io/disk-pressure", Effect::NoSchedule),
    ("node.kubernetes.io/memory-pressure", Effect::NoSchedule),
    ("node.kubernetes.io/pid-pressure", Effect::NoSchedule),
    (CORDON_TAINT, Effect::NoSchedule),
];

/// The node that a DaemonSet's pod is on or meant for.
pub fn target(pod: &Pod) -> Option<&Text> {
    let fields = || {
        pod.spec.affinity.node.required.iter().flat_map(|selector| &selector.terms).flat_map(|term| &term.match_fields)
    };
    pod.node.as_ref().or_else(|| fields().find(|rule| rule.key == NAME_FIELD)?.values.first())
}

/// The controller writes the node's name over the template's node affinity. This puts the template's back.
pub fn unpinned(pod: &Pod, template: Option<&PodTemplate>) -> Pod {
    let mut model = as_model(pod);
    Arc::make_mut(&mut Arc::make_mut(&mut model.spec).affinity).node.required =
        template.and_then(|template| template.spec.affinity.node.required.clone());
    model
}

fn tolerations(model: &Pod) -> Arc<[Toleration]> {
    let added = TOLERATED.map(|(key, effect)| Toleration {
        key: key.into(),
        operator: TolerationOperator::Exists,
        effect,
        ..Toleration::default()
    });
    let own = model
        .spec
        .tolerations
        .iter()
        .filter(|own| !added.iter().any(|added| (&added.key, added.effect) == (&own.key, own.effect)));
    let on_host_network = model.spec.host_network.then(|| Toleration {
        key: "node.kubernetes.io/network-unavailable".into(),
        operator: TolerationOperator::Exists,
        effect: Effect::NoSchedule,
        ..Toleration::default()
    });
    own.chain(&added).chain(&on_host_network).unique().cloned().collect()
}

/// Whether a pod should be started on the node, and whether one that is there may stay.
fn welcome(model: &Pod, tolerations: &[Toleration], node: &Node, features: Features) -> (bool, bool) {
    let selected = model.spec.admits(node);
    let untolerated =
        || node.spec.taints.iter().filter(|taint| taint.repels() && !taint.is_tolerated(tolerations, features));
    (
        selected && untolerated().next().is_none(),
        selected && !untolerated().any(|taint| taint.effect == Effect::NoExecute),
    )
}

fn pinned(model: &Pod, tolerations: &Arc<[Toleration]>, node: &Text) -> Pod {
    let mut pod = model.clone();
    let spec = Arc::make_mut(&mut pod.spec);
    let term = NodeTerm { match_fields: vec![Requirement::equals(&NAME_FIELD.into(), node)], ..NodeTerm::default() };
    Arc::make_mut(&mut spec.affinity).node.required = Some(NodeSelector { terms: vec![term] });
    spec.tolerations = tolerations.clone();
    pod
}

pub fn sync(world: &mut World, controller: &mut Controller) {
    tend_nodes(world, controller);
    // Nodes that are still to be checked were refused their pod, and the controller goes no further after that.
    if controller.outdated.is_empty() || !controller.rolls() || !controller.nodes_to_check.is_empty() {
        return;
    }
    let bounds = controller.workload.spec.strategy.rolling_update.clone();
    let pods = world.cluster().owned_by(&controller.id);
    match scaled_up(&bounds.max_surge, 1) {
        None | Some(0) => {
            let max = scaled_up(&bounds.max_unavailable, pods.len()).unwrap_or(1).max(1);
            replace(world, controller, max);
        }
        Some(_) => {
            let nodes = pods.iter().filter_map(|pod| target(pod)).unique().count();
            surge(world, controller, scaled_up(&bounds.max_surge, nodes).unwrap_or(1));
        }
    }
}

fn welcome_on(world: &World, controller: &Controller, node: &Text) -> (bool, bool) {
    let (cluster, model) = (world.cluster(), &controller.current.model);
    cluster
        .node(node)
        .map_or((false, false), |info| welcome(model, &tolerations(model), &info.node, cluster.features()))
}

fn start_pod(world: &mut World, controller: &mut Controller, node: &Text) -> bool {
    let model = controller.readmitted(world.cluster(), controller.current.model.clone());
    let pod = named_after_owner(world, pinned(&model, &tolerations(&model), node));
    let outcome = pods::create(world, pod);
    let has_started = outcome.is_ok();
    controller.refusal = outcome.err().or(controller.refusal.take());
    has_started
}

fn tend_nodes(world: &mut World, controller: &mut Controller) {
    let mut nodes = std::mem::take(&mut controller.nodes_to_check);
    nodes.extend(controller.vacancies.drain(..).filter_map(|pod| target(&pod).cloned()));
    if nodes.is_empty() {
        return;
    }
    let placed = nodes.iter().flat_map(|name| pods_on(world.cluster(), name));
    let placed = placed.filter(|pod| {
        pod.is_managed_by(ControllerType::DaemonSet) && world.cluster().workload_of(pod) == controller.id
    });
    let own = placed.chain(world.cluster().unplaced_of(&controller.id));
    let own = own.filter(|pod| is_live(pod) || world.cluster().is_stuck_terminating(pod));
    let own = own.filter_map(|pod| Some((nodes.get(target(pod)?)?, pod.clone()))).into_group_map();
    for name in &nodes {
        let (start, stay) = welcome_on(world, controller, name);
        match own.get(name) {
            Some(pods) if !stay => pods.iter().for_each(|pod| pods::discard(world, pod, RemovalCause::ScaledDown)),
            None if start && !start_pod(world, controller, name) => {
                controller.nodes_to_check.insert(name.clone());
            }
            _ => {}
        }
    }
}

fn retire(world: &mut World, controller: &mut Controller, pod: &Arc<Pod>) {
    controller.outdated.remove(&pod.key);
    pods::discard(world, pod, RemovalCause::Rollout);
    controller.vacancies.push(pod.clone());
    // A pod that isn't replaced, as its node no longer suits, makes way for the next without an arrival.
    world.unsynced.insert(controller.id.clone());
}

/// Outdated pods that aren't ready go at once, and the others while fewer than `max_unavailable` are down.
fn replace(world: &mut World, controller: &mut Controller, max_unavailable: usize) {
    let down = world.cluster().owned_by(&controller.id).iter().filter(|pod| !pod.ready).collect_vec();
    let up = controller.outdated.iter().filter_map(|key| world.cluster().pod(key)).filter(|pod| pod.ready);
    let up = up.take(max_unavailable.saturating_sub(down.len()));
    let down = down.into_iter().filter(|pod| controller.outdated.contains(&pod.key));
    for pod in down.chain(up).cloned().collect_vec() {
        retire(world, controller, &pod);
    }
}

/// A new pod starts beside the old one, which goes once the new one is ready or if it isn't ready itself.
fn surge(world: &mut World, controller: &mut Controller, max_surge: usize) {
    let pods = controller.live_pods(world.cluster());
    let (old, new): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| controller.outdated.contains(&pod.key));
    let successors: HashMap<_, _> = new.iter().filter_map(|pod| Some((target(pod)?, pod.ready))).collect();
    let is_surging = |pod: &&&Arc<Pod>| pod.ready && target(pod).and_then(|node| successors.get(node)) == Some(&false);
    let mut spare = max_surge.saturating_sub(old.iter().filter(is_surging).count());
    let mut tended = HashSet::default();
    for pod in old.into_iter().ordered_by(|pod| (pod.node.is_none(), pod.created)) {
        let Some(node) = target(pod) else { continue };
        match successors.get(node) {
            // A node keeps one old pod. A second is the surge of a rollout that has been overtaken.
            _ if !tended.insert(node) => retire(world, controller, pod),
            // It doesn't count against the surge, but stays if its successor is refused.
            None if !pod.ready && welcome_on(world, controller, node).0 => {
                if start_pod(world, controller, node) {
                    retire(world, controller, pod);
                }
            }
            _ if !pod.ready => retire(world, controller, pod),
            Some(true) => retire(world, controller, pod),
            None if spare > 0 && welcome_on(world, controller, node).0 => {
                spare -= 1;
                start_pod(world, controller, node);
            }
            None if spare > 0 => retire(world, controller, pod),
            Some(false) | None => {}
        }
    }
}
