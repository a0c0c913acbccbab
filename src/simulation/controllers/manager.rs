//! Every controller that the simulation has touched, and its turn to act.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::adopt::adopt;
use super::controller::{Controller, REVISION_LABEL};
use super::template::as_model;
use super::{daemon_set, deployment, replica_set, stateful_set};
use crate::cluster::Cluster;
use crate::model::{ControllerType, Pod, Text, WorkloadId, WorkloadKind};
use crate::simulation::admission::readmitted;
use crate::simulation::cancel::Cancelled;
use crate::simulation::decision::{Note, Refusal, RemovalCause};
use crate::simulation::pods::{self, live_pods};
use crate::simulation::world::World;

#[derive(Clone, Debug, Default)]
pub struct ControllerManager {
    /// A controller comes to life when one of its pods is first touched.
    active: BTreeMap<WorkloadId, Controller>,
}

impl ControllerManager {
    /// `None` for a workload with neither a template nor a live pod.
    pub fn get(&mut self, cluster: &Cluster, id: &WorkloadId) -> Option<&mut Controller> {
        if !self.active.contains_key(id) {
            self.active.insert(id.clone(), adopt(cluster, id)?);
        }
        self.active.get_mut(id)
    }

    /// Syncs each controller that has work to do, until none has.
    pub fn run(&mut self, world: &mut World) -> Result<(), Cancelled> {
        while let Some(id) = world.unsynced.pop_first() {
            world.token.check()?;
            let Some(controller) = self.get(world.cluster(), &id) else { continue };
            controller.refusal = None;
            world.refused.remove(&id);
            match id.controller_type() {
                ControllerType::Deployment => deployment::sync(world, controller),
                ControllerType::StatefulSet => stateful_set::sync(world, controller),
                ControllerType::DaemonSet => daemon_set::sync(world, controller),
                ControllerType::ReplicaSet
                | ControllerType::Job
                | ControllerType::CronJob
                | ControllerType::Unknown
                | ControllerType::None => replica_set::sync(world, controller),
            }
            if controller.refusal.is_some() {
                world.refused.insert(id);
            }
        }
        Ok(())
    }

    /// Removes a pod behind its controller's back, so that the controller replaces it.
    pub fn disrupt(&mut self, world: &mut World, pod: &Arc<Pod>, cause: RemovalCause) {
        let id = world.cluster().workload_of(pod);
        if !id.is_pod() && !pod.is_terminating() {
            if let Some(controller) = self.get(world.cluster(), &id) {
                controller.vacancies.push(pod.clone());
            }
            world.unsynced.insert(id);
        }
        pods::discard(world, pod, cause);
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
            if let Some(controller) = self.get(world.cluster(), &id) {
                controller.nodes_to_check.extend(nodes.iter().cloned());
            }
            world.unsynced.insert(id);
        }
    }

    /// The next replica, without anything that would be its own.
    pub fn next_replica(&self, cluster: &Cluster, id: &WorkloadId) -> Option<Pod> {
        if id.is_pod() {
            return cluster.pod(&id.key).map(|pod| as_model(pod));
        }
        let controller = self.active.get(id).cloned().or_else(|| adopt(cluster, id))?;
        Some(stateful_set::without_own_claims(controller.current.model, &controller.workload))
    }

    pub fn refusals(&self, cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, usize, Refusal)> {
        self.active.values().filter_map(|controller| {
            let refusal = controller.refusal.clone()?;
            let missing = controller.replicas().saturating_sub(live_pods(cluster, &controller.id).len());
            Some((controller.id.clone(), missing.max(1), refusal))
        })
    }

    /// With how many replicas are up to date and placed, and how many there should be.
    pub fn stalled_rollouts(&self, cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, usize, usize)> {
        let rolling = self
            .active
            .values()
            .filter(|controller| controller.rolls() && controller.workload.spec.strategy.rolling_update.partition == 0);
        rolling.filter(|controller| !controller.outdated.is_empty() || !controller.earlier.is_empty()).filter_map(
            |controller| {
                let pods = live_pods(cluster, &controller.id);
                let done = pods.iter().filter(|pod| pod.node.is_some() && controller.is_current(pod)).count();
                let of = if controller.id.controller_type() == ControllerType::DaemonSet {
                    pods.len()
                } else {
                    controller.replicas()
                };
                pods.iter().any(|pod| !controller.is_current(pod)).then(|| (controller.id.clone(), done, of))
            },
        )
    }
}

/// Has the controller make its pods after a new model from now on.
pub fn revise(world: &mut World, controller: &mut Controller, model: Pod) {
    let pods = live_pods(world.cluster(), &controller.id);
    match controller.id.controller_type() {
        ControllerType::Deployment => deployment::add_revision(world, controller, model),
        ControllerType::CronJob => {
            for pod in &pods {
                pods::discard(world, pod, RemovalCause::Deleted);
            }
            controller.current.model = readmitted(world.cluster(), model);
            start_run(world, controller);
        }
        ControllerType::Job => {
            world.note(Note::Recreated(controller.id.clone()));
            for pod in &pods {
                pods::discard(world, pod, RemovalCause::Deleted);
            }
            controller.current.model = readmitted(world.cluster(), model);
        }
        _ => {
            let labels = model.labels.with(REVISION_LABEL.into(), format!("rev{}", world.next_serial()).into());
            controller.current.model = readmitted(world.cluster(), Pod { labels, ..model });
            controller.outdated.extend(pods.iter().chain(&controller.vacancies).map(|pod| pod.key.clone()));
        }
    }
    let starts_over = matches!(controller.id.controller_type(), ControllerType::Job | ControllerType::CronJob);
    let waits_for_ready =
        controller.id.controller_type() == ControllerType::StatefulSet && pods.iter().any(|pod| pod.node.is_none());
    if waits_for_ready || (!controller.rolls() && !starts_over && !pods.is_empty()) {
        world.note(Note::NoRollout(controller.id.clone()));
    }
}

/// Has a CronJob's pods made as for its next run, whenever that is due.
pub fn start_run(world: &mut World, controller: &mut Controller) {
    let id = controller.id.clone();
    controller.current.replicas = controller.workload.wanted(&id.kind);
    world.note(if controller.workload.spec.suspend { Note::Suspended(id) } else { Note::OneRun(id) });
}
