//! Every controller that the simulation has touched, and its turn to act.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::adopt::adopt;
use super::controller::Controller;
use super::template::as_model;
use super::{daemon_set, deployment, job, replica_set, stateful_set};
use crate::cluster::Cluster;
use crate::model::{ControllerType, Pod, Text, WorkloadId, WorkloadKind};
use crate::simulation::cancel::Cancelled;
use crate::simulation::decision::{Held, JobFailure, RemovalCause};
use crate::simulation::pods;
use crate::simulation::refusal::Refusal;
use crate::simulation::world::World;

#[derive(Clone, Debug, Default)]
pub struct ControllerManager {
    /// A workload's controllers come to life when one of its pods is first touched.
    active: BTreeMap<WorkloadId, Vec<Controller>>,
}

impl ControllerManager {
    /// None for a workload with neither a template nor a live pod.
    pub fn get(&mut self, cluster: &Cluster, id: &WorkloadId) -> &mut [Controller] {
        let controllers = self.active.entry(id.clone()).or_default();
        if controllers.is_empty() {
            *controllers = adopt(cluster, id);
        }
        controllers
    }

    /// For a job whose pods a queue has taken over. Should it be touched again, it is adopted as it is by then.
    pub fn forget(&mut self, world: &mut World, id: &WorkloadId) {
        self.active.remove(id);
        world.unsynced.remove(id);
        world.refused.remove(id);
    }

    fn all(&self) -> impl Iterator<Item = &Controller> {
        self.active.values().flatten()
    }

    /// Syncs each controller that has work to do, until none has.
    pub fn run(&mut self, world: &mut World) -> Result<(), Cancelled> {
        while let Some(id) = world.unsynced.pop_first() {
            world.token.check()?;
            world.refused.remove(&id);
            for controller in self.get(world.cluster(), &id) {
                controller.refusal = None;
                controller.waits_for = None;
                match id.controller_type() {
                    ControllerType::Deployment => deployment::sync(world, controller),
                    ControllerType::StatefulSet => stateful_set::sync(world, controller),
                    ControllerType::DaemonSet => daemon_set::sync(world, controller),
                    ControllerType::Job => job::sync(world, controller),
                    ControllerType::ReplicaSet
                    | ControllerType::CronJob
                    | ControllerType::Unknown
                    | ControllerType::None => replica_set::sync(world, controller),
                }
                if controller.refusal.is_some() {
                    world.refused.insert(id.clone());
                }
            }
        }
        Ok(())
    }

    /// Removes a pod behind its controller's back, so that the controller replaces it.
    pub fn disrupt(&mut self, world: &mut World, pod: &Arc<Pod>, cause: &RemovalCause) {
        let id = world.cluster().workload_of(pod);
        let was_stuck = world.cluster().is_stuck_terminating(pod);
        let controllers = if id.is_pod() { &mut [] } else { self.get(world.cluster(), &id) };
        let controller = controllers.iter_mut().find(|controller| controller.is_in_charge_of(world.cluster(), pod));
        pods::discard(world, pod, cause.clone());
        let Some(controller) = controller else { return };
        if controller.has_new_admission && id.controller_type() == ControllerType::DaemonSet {
            controller.nodes_to_check.extend(daemon_set::target(pod).cloned());
        } else if !controller.has_new_admission && (was_stuck || !pod.is_terminating()) {
            controller.vacancies.push(pod.clone());
        }
        if id.controller_type() == ControllerType::Job
            && controller.failure.is_none_or(|failure| failure == JobFailure::Index)
        {
            let has_ended = world.cluster().pod(&pod.key).is_none() && (was_stuck || !pod.is_terminating());
            let counts_now =
                if job::waits_for_the_end(&controller.workload.spec) { has_ended } else { !pod.is_terminating() };
            if counts_now {
                job::count_failure(world, controller, cause);
            }
        }
        world.unsynced.insert(id);
    }

    /// Has the DaemonSets look at nodes that are new or changed. Unlisted ones are known by their pods on `like`.
    pub fn alert_daemon_sets(&mut self, world: &mut World, nodes: &[Text], like: Option<&Text>) {
        let listed = world
            .cluster()
            .objects()
            .daemon_sets
            .iter()
            .map(|set| WorkloadId::new(WorkloadKind::DaemonSet, set.metadata.key()));
        let pod_infos = like.and_then(|name| world.cluster().node(name)).into_iter().flat_map(|node| node.pod_infos());
        let seen = pod_infos
            .filter(|pod_info| pod_info.pod.is_managed_by(ControllerType::DaemonSet))
            .map(|pod_info| world.cluster().workload_of(&pod_info.pod));
        for id in listed.chain(seen).unique().collect_vec() {
            for controller in self.get(world.cluster(), &id) {
                controller.nodes_to_check.extend(nodes.iter().cloned());
            }
            world.unsynced.insert(id);
        }
    }

    /// The next replica, without anything that would be its own. Of several roles, it is of the largest.
    pub fn next_replica(&self, cluster: &Cluster, id: &WorkloadId) -> Option<Pod> {
        if id.is_pod() {
            return cluster.pod(&id.key).map(|pod| as_model(pod));
        }
        let controllers =
            self.active.get(id).filter(|all| !all.is_empty()).cloned().unwrap_or_else(|| adopt(cluster, id));
        let controller = controllers.into_iter().max_by_key(|controller| controller.workload.spec.replicas)?;
        let model = controller.readmitted(cluster, controller.model().clone());
        Some(stateful_set::without_own_claims(model, &controller.workload))
    }

    pub fn refusals(&self, cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, usize, Refusal)> {
        self.all().filter_map(|controller| {
            let refusal = controller.refusal.clone()?;
            let missing = match controller.id.controller_type() {
                ControllerType::DaemonSet => controller.nodes_to_check.len(),
                _ => controller.replicas().saturating_sub(controller.live_pods(cluster).len()),
            };
            Some((controller.id.clone(), missing.max(1), refusal))
        })
    }

    pub fn held(&self, cluster: &Cluster) -> impl Iterator<Item = Held> {
        self.all().filter_map(|controller| {
            let behind = controller.waits_for.clone()?;
            let missing = controller.replicas().saturating_sub(controller.live_pods(cluster).len());
            (missing > 0).then(|| Held { workload: controller.id.clone(), missing, behind })
        })
    }

    pub fn failed_jobs(&self) -> impl Iterator<Item = (WorkloadId, JobFailure)> {
        self.all().filter_map(|controller| Some((controller.id.clone(), controller.failure?)))
    }

    /// With how many replicas are up to date and placed, and how many there should be.
    pub fn stalled_rollouts(&self, cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, usize, usize)> {
        let is_under_way = |controller: &&Controller| {
            let spec = &controller.workload.spec;
            let has_old_pods =
                !controller.outdated.is_empty() || !controller.earlier.is_empty() || controller.next.is_some();
            // A partition is meant to stop a rollout for good, and a pause is not.
            has_old_pods && (controller.rolls() || spec.paused) && spec.strategy.rolling_update.partition == 0
        };
        self.all().filter(is_under_way).filter_map(|controller| {
            let pods = controller.live_pods(cluster);
            let done = pods.iter().filter(|pod| pod.node.is_some() && controller.is_current(pod)).count();
            let of = match controller.id.controller_type() {
                ControllerType::DaemonSet => pods.iter().filter_map(|pod| daemon_set::target(pod)).unique().count(),
                _ => controller.replicas(),
            };
            pods.iter().any(|pod| !controller.is_current(pod)).then(|| (controller.id.clone(), done, of))
        })
    }
}
