//! DaemonSets: one pod on each node that the template admits.

use std::sync::Arc;

use itertools::Itertools;

use super::controller::Controller;
use super::replica_set::named_after_owner;
use super::template::as_model;
use crate::model::{
    CORDON_TAINT, ControllerType, Effect, Features, NAME_FIELD, NOT_READY_TAINT, Node, NodeSelector, NodeTerm, Pod,
    PodTemplate, Requirement, Text, Toleration, TolerationOperator, UNREACHABLE_TAINT,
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
fn target(pod: &Pod) -> Option<&Text> {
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
    own.chain(&added).cloned().collect()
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
    roll(world, controller);
    let mut nodes = std::mem::take(&mut controller.nodes_to_check);
    nodes.extend(controller.vacancies.drain(..).filter_map(|pod| target(&pod).cloned()));
    if nodes.is_empty() {
        return;
    }
    let placed = nodes.iter().flat_map(|name| pods_on(world.cluster(), name));
    let placed = placed.filter(|pod| {
        pod.is_managed_by(ControllerType::DaemonSet) && world.cluster().workload_of(pod) == controller.id
    });
    let own = placed.chain(world.cluster().unplaced_of(&controller.id)).filter(|pod| is_live(pod));
    let own = own.filter_map(|pod| Some((nodes.get(target(pod)?)?, pod.clone()))).into_group_map();
    let tolerations = tolerations(&controller.current.model);
    for name in &nodes {
        let model = &controller.current.model;
        let node = world.cluster().node(name);
        let (start, stay) =
            node.map_or((false, false), |node| welcome(model, &tolerations, &node.node, world.cluster().features()));
        match own.get(name) {
            Some(pods) if !stay => pods.iter().for_each(|pod| pods::discard(world, pod, RemovalCause::ScaledDown)),
            None if start => {
                let pod = named_after_owner(world, pinned(model, &tolerations, name));
                controller.refusal = pods::create(world, pod).err().or(controller.refusal.take());
            }
            _ => {}
        }
    }
}

/// Outdated pods that aren't ready go at once, and the others as far as `maxUnavailable` allows.
fn roll(world: &mut World, controller: &mut Controller) {
    if controller.outdated.is_empty() || !controller.rolls() {
        return;
    }
    let pods = world.cluster().owned_by(&controller.id);
    let bound = &controller.workload.spec.strategy.rolling_update.max_unavailable;
    let max_unavailable = match bound.strip_suffix('%') {
        Some(percent) => percent.parse::<usize>().unwrap_or(0).saturating_mul(pods.len()).div_ceil(100),
        None => bound.parse().unwrap_or(1),
    };
    let down = pods.iter().filter(|pod| !pod.ready).collect_vec();
    let up = controller.outdated.iter().filter_map(|key| world.cluster().pod(key)).filter(|pod| pod.ready);
    let up = up.take(max_unavailable.max(1).saturating_sub(down.len()));
    let down = down.into_iter().filter(|pod| controller.outdated.contains(&pod.key));
    for pod in down.chain(up).cloned().collect_vec() {
        controller.outdated.remove(&pod.key);
        pods::discard(world, &pod, RemovalCause::Rollout);
        controller.vacancies.push(pod);
        // A pod that isn't replaced, as its node no longer suits, makes way for the next without an arrival.
        world.unsynced.insert(controller.id.clone());
    }
}
