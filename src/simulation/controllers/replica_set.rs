//! ReplicaSets, and whatever else keeps a number of like pods.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::controller::{Controller, Revision};
use super::template::{as_model, same_set};
use crate::model::{OrderBy, Phase, Pod};
use crate::simulation::decision::RemovalCause;
use crate::simulation::pods::{self, live_pods};
use crate::simulation::world::{Ties, World};

pub fn sync(world: &mut World, controller: &mut Controller) {
    let pods = live_pods(world.cluster(), &controller.id);
    resize(world, controller, &controller.current.clone(), &pods, &RemovalCause::ScaledDown);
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
    for _ in own.len()..revision.replicas {
        if controller.refusal.is_some() || world.token.check().is_err() {
            return;
        }
        let vacancy = controller.vacancies.iter().rposition(|pod| same_set(pod, &revision.model));
        let vacancy =
            vacancy.map(|index| controller.vacancies.remove(index)).filter(|pod| !controller.outdated.remove(&pod.key));
        let pod = named_after_owner(world, vacancy.map_or_else(|| revision.model.clone(), |pod| as_model(&pod)));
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
