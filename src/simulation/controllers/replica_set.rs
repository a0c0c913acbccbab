//! ReplicaSets, and whatever else keeps a number of like pods.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::controller::{Controller, Revision};
use super::template::{as_model, same_set};
use crate::model::{OrderBy, OrderedBy, Phase, Pod, PodSpec, scaled_up};
use crate::simulation::decision::RemovalCause;
use crate::simulation::pods;
use crate::simulation::world::{Ties, World};

pub fn sync(world: &mut World, controller: &mut Controller) {
    let surge = if controller.rolls() { roll(world, controller) } else { 0 };
    let Revision { model, replicas } = controller.current.clone();
    let pods = controller.live_pods(world.cluster());
    resize(world, controller, &Revision { model, replicas: replicas + surge }, &pods, &RemovalCause::ScaledDown);
}

/// For the custom kinds that roll without ReplicaSets. Returns how many pods it may have beyond its replicas for now.
fn roll(world: &mut World, controller: &mut Controller) -> usize {
    let pods = controller.live_pods(world.cluster());
    let replicas = controller.current.replicas;
    let bounds = controller.workload.spec.strategy.rolling_update.clone();
    let surge = scaled_up(&bounds.max_surge, replicas).unwrap_or(0);
    let unavailable = scaled_up(&bounds.max_unavailable, replicas).unwrap_or(1).max(usize::from(surge == 0));
    let mut spare = (pods.iter().filter(|pod| pod.ready).count() + unavailable).saturating_sub(replicas);
    let outdated = pods.iter().filter(|pod| controller.outdated.contains(&pod.key)).ordered_by(|pod| pod.ready);
    let outdated = outdated.collect_vec();
    let mut left = outdated.len().saturating_sub(bounds.partition.try_into().unwrap_or(0));
    for pod in outdated.into_iter().take(left) {
        if pod.ready {
            let Some(fewer) = spare.checked_sub(1) else { break };
            spare = fewer;
        }
        controller.outdated.remove(&pod.key);
        pods::discard(world, pod, RemovalCause::Rollout);
        left -= 1;
    }
    surge.min(left)
}

/// Creates or deletes pods of one revision until it has as many as it should. `all` are the workload's live pods.
pub fn resize(
    world: &mut World,
    controller: &mut Controller,
    revision: &Revision,
    all: &[Arc<Pod>],
    cause: &RemovalCause,
) {
    let mut own = all.iter().filter(|pod| same_set(pod, &revision.model)).collect_vec();
    if own.len() > revision.replicas {
        let crowding = all.iter().counts_by(|pod| &pod.node);
        if world.ties == Ties::LastByName {
            own.reverse();
        }
        own.order_by(|pod| (pod.node.is_some(), pod.phase != Phase::Pending, pod.ready, Reverse(crowding[&pod.node])));
        own[..own.len() - revision.replicas].iter().for_each(|pod| pods::discard(world, pod, cause.clone()));
    }
    // A spec before and after admission, which then goes for all the replicas that share it.
    let mut admitted: Option<(Arc<PodSpec>, Arc<PodSpec>)> = None;
    for _ in own.len()..revision.replicas {
        if controller.refusal.is_some() || world.token.check().is_err() {
            return;
        }
        let vacancy = controller.vacancies.iter().rposition(|pod| same_set(pod, &revision.model));
        let vacancy =
            vacancy.map(|index| controller.vacancies.remove(index)).filter(|pod| !controller.outdated.remove(&pod.key));
        let mut pod = vacancy.map_or_else(|| revision.model.clone(), |pod| as_model(&pod));
        let known = admitted.take().filter(|(before, _)| Arc::ptr_eq(before, &pod.spec));
        let specs =
            known.unwrap_or_else(|| (pod.spec.clone(), controller.readmitted(world.cluster(), pod.clone()).spec));
        pod.spec = admitted.insert(specs).1.clone();
        let pod = named_after_owner(world, pod);
        controller.refusal = pods::create(world, pod).err();
    }
}

pub fn named_after_owner(world: &mut World, pod: Pod) -> Pod {
    let stem = pod.owner.as_ref().map_or(pod.name(), |owner| &owner.name);
    loop {
        let key = pod.key.sibling(&format!("{stem}-new{}", world.next_serial()).into());
        if world.cluster().pod(&key).is_none() {
            return Pod { key, ..pod };
        }
    }
}
