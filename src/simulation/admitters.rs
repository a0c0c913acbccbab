//! The turn of the queues and gang schedulers: they take in jobs, admit and evict them, and place gangs.

use std::mem::take;
use std::sync::Arc;

use itertools::Itertools;

use super::controllers::{ControllerManager, named_after_owner};
use super::decision::{Action, RemovalCause};
use super::pods;
use super::world::World;
use crate::addons::members;
use crate::addons::queueing::{Move, Outcome, Registration};
use crate::addons::table::admitters;
use crate::model::{Kind, Object, Pod, Reference, WorkloadId};

/// A queue sees a new or changed job before its controller can make a pod for it.
pub fn take_in(world: &mut World, controllers: &mut ControllerManager) {
    for (job, before) in take(&mut world.submitted) {
        for admitter in admitters() {
            let moves = admitter.intake(world.cluster(), &job, before.as_ref());
            carry_out(world, controllers, moves);
        }
    }
}

/// Returns whether any of them has done anything.
pub fn take_turn(world: &mut World, controllers: &mut ControllerManager) -> bool {
    let changed = take(&mut world.changed_kinds);
    let mut has_moved = false;
    for admitter in admitters() {
        if changed.iter().any(|kind| admitter.is_woken_by(world.cluster(), *kind)) {
            let moves = admitter.turn(world.cluster());
            has_moved |= !moves.is_empty();
            carry_out(world, controllers, moves);
        }
    }
    has_moved
}

/// Once all has settled, a replacement that its gang's scheduler has not placed is stuck like any other pod.
pub fn give_up(world: &mut World) {
    for pod in take(&mut world.left_to_gangs) {
        if world.holds(&pod) {
            world.decide(&pod, Action::Stuck);
        }
    }
}

pub fn carry_out(world: &mut World, controllers: &mut ControllerManager, moves: impl IntoIterator<Item = Move>) {
    // Neither what they do to a job nor the pods that they let it have are news to them.
    let (submitted, left_to_gangs) = (take(&mut world.submitted), take(&mut world.left_to_gangs));
    for own in moves {
        match own {
            Move::Put(object) => {
                if let Some((kind, _)) = object.as_workload() {
                    controllers.forget(world, &WorkloadId::new(kind, object.key()));
                }
                world.put(object);
            }
            Move::Create(job, all) => {
                controllers.forget(world, &job);
                for pod in all {
                    let pod = named_after_owner(world, pod);
                    // The refusal is among the decisions.
                    if world.token.check().is_err() || pods::create(world, pod).is_err() {
                        break;
                    }
                }
            }
            Move::Release(pod, released) => pods::requeue(world, &pod, released),
            Move::Bind(pod, node) => {
                world.decide(&pod, Action::Placed(node.clone()));
                pods::bind(world, &pod, &node);
            }
            Move::Remove(all, by) => remove(world, controllers, &all, &RemovalCause::Requeued(by)),
            Move::Tell(job, outcome) => world.journal.jobs.push((job, outcome)),
        }
    }
    (world.submitted, world.left_to_gangs) = (submitted, left_to_gangs);
}

fn remove(world: &mut World, controllers: &mut ControllerManager, all: &[Arc<Pod>], cause: &RemovalCause) {
    for pod in all {
        controllers.forget(world, &world.cluster().workload_of(pod));
        pods::discard(world, pod, cause.clone());
    }
}

/// The job is gone, with its pods and with the group that it has.
pub fn finish(world: &mut World, controllers: &mut ControllerManager, job: &WorkloadId, group: Option<&Reference>) {
    let cluster = world.cluster();
    let of_group = group.into_iter().flat_map(|group| members(cluster, group));
    let all = pods::live_pods(cluster, job).into_iter().chain(of_group).unique_by(|pod| pod.key.clone()).collect_vec();
    let custom = cluster.custom_workload(job).cloned().map(Object::Custom).map(|object| (object.kind(), object.key()));
    let listed = Kind::of_workload(&job.kind).filter(|_| !job.is_pod()).map(|kind| (kind, job.key.clone()));
    let of_group = group.and_then(|group| Some((Kind::named_by(group)?, group.key())));
    remove(world, controllers, &all, &RemovalCause::Finished);
    for (kind, key) in [custom, listed, of_group].into_iter().flatten() {
        world.delete(kind, key);
    }
    world.journal.jobs.push((job.clone(), Outcome::Finished));
}

/// Ends every other job that a queue knows, but for services, which never end.
pub fn finish_all_but(world: &mut World, controllers: &mut ControllerManager, all: &[Registration], kept: &WorkloadId) {
    for other in all.iter().filter(|other| other.job != *kept && !other.job.kind.rolls()) {
        finish(world, controllers, &other.job, Some(&other.object));
    }
}
