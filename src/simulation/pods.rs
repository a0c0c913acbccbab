//! What the API server and the kubelet do with a pod: create it, bind it, remove it.

use std::sync::Arc;

use super::decision::{Action, RemovalCause};
use super::refusal::Refusal;
use super::world::World;
use super::{admission, budgets, claims};
use crate::addons::is_placed_with_gang;
use crate::cluster::Cluster;
use crate::model::{Kind, Object, Phase, Pod, Text, Time, WorkloadId};

/// Sends a pod through admission and into the queue. Its spec already has its defaults.
pub fn create(world: &mut World, mut pod: Pod) -> Result<(), Refusal> {
    if let Err(refusal) = admission::admit_pod(world, &pod) {
        world.decide(&Arc::new(pod), Action::Refused(refusal.clone()));
        return Err(refusal);
    }
    claims::make_own(world, &mut pod);
    let pod = Arc::new(pod);
    world.put(Object::Pod(pod.clone()));
    match pod.spec.node_name.non_empty().or(pod.node.as_ref()) {
        Some(node) => bind(world, &pod, node),
        None => enqueue(world, pod),
    }
    Ok(())
}

fn enqueue(world: &mut World, pod: Arc<Pod>) {
    if !pod.spec.scheduling_gates.is_empty() {
        return;
    }
    if is_placed_with_gang(world.cluster(), &pod) {
        world.left_to_gangs.push(pod);
    } else {
        world.token.expect(1);
        world.queue.push(pod);
    }
}

pub fn bind(world: &mut World, pod: &Pod, node: &Text) {
    let running = Pod { node: Some(node.clone()), phase: Phase::Running, ready: true, ..pod.unplaced() };
    let is_silent = world.cluster().is_on_silent_node(&running);
    let running = if is_silent { Pod { phase: Phase::Pending, ready: false, ..running } } else { running };
    world.put(Object::Pod(Arc::new(running)));
}

/// Removes a pod without telling its controller. On a node that is down it stays, terminating, unless it is forced.
pub fn discard(world: &mut World, pod: &Arc<Pod>, cause: RemovalCause) {
    if matches!(cause, RemovalCause::Deleted | RemovalCause::Rollout | RemovalCause::PreemptedBy(_)) {
        world.journal.broken_budgets.extend(budgets::broken_by_losing(world.cluster(), pod));
    }
    let is_meant = matches!(cause, RemovalCause::Rescheduled | RemovalCause::Finished);
    let lost = pod.owner.is_none() && !pod.is_terminating() && !is_meant;
    let is_forced = matches!(cause, RemovalCause::NodeRemoved | RemovalCause::PreemptedBy(_))
        || (cause == RemovalCause::Deleted && pod.is_terminating());
    let lingers = !is_forced && world.cluster().is_on_silent_node(pod);
    if lingers && pod.is_terminating() {
        return;
    }
    if cause == RemovalCause::Rollout && pod.ready {
        note_outage(world, pod);
    }
    world.decide(pod, Action::Removed { cause, lost });
    admission::refund_pod(world, pod);
    if lingers {
        let terminating = Pod { deleted: Some(Time::default()), ready: false, ..Pod::clone(pod) };
        return world.put(Object::Pod(Arc::new(terminating)));
    }
    claims::release(world, pod);
    world.delete(Kind::Pod, pod.key.clone());
}

fn note_outage(world: &mut World, pod: &Pod) {
    let id = world.cluster().workload_of(pod);
    if !world.cluster().pods_of(&id).any(|other| other.ready && !other.is_terminating() && other.key != pod.key) {
        world.journal.outages.push(id);
    }
}

/// Takes a pod off its node and queues `again` under the same name, without troubling its controller.
pub fn requeue(world: &mut World, pod: &Arc<Pod>, again: Pod) {
    if pod.node.is_some() {
        world.decide(pod, Action::Removed { cause: RemovalCause::Rescheduled, lost: false });
    }
    world.delete(Kind::Pod, pod.key.clone());
    let again = Arc::new(again);
    world.put(Object::Pod(again.clone()));
    enqueue(world, again);
}

pub fn is_live(pod: &Pod) -> bool {
    !pod.is_terminating() && !pod.is_finished()
}

pub fn live_pods(cluster: &Cluster, id: &WorkloadId) -> Vec<Arc<Pod>> {
    cluster.pods_of(id).filter(|pod| is_live(pod)).cloned().collect()
}

pub fn pods_on<'a>(cluster: &'a Cluster, node: &Text) -> impl Iterator<Item = &'a Arc<Pod>> + use<'a> {
    cluster.node(node).into_iter().flat_map(|info| info.pod_infos()).map(|pod_info| &pod_info.pod)
}
