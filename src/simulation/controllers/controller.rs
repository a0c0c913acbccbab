//! What all controllers have in common: a number of replicas, and a pod to make them after.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::template::same_set;
use crate::cluster::Cluster;
use crate::model::{ControllerType, Key, Object, Pod, Text, Workload, WorkloadId, WorkloadKind};
use crate::simulation::decision::{Note, Refusal};
use crate::simulation::world::World;

pub const REVISION_LABEL: &str = "controller-revision-hash";

#[derive(Clone, Debug)]
pub struct Controller {
    pub id: WorkloadId,
    pub workload: Arc<Workload>,
    /// Whether `workload` is the real object, and not inferred from the pods.
    pub is_listed: bool,
    pub current: Revision,
    /// A Deployment's earlier ReplicaSets, the oldest first.
    pub earlier: Vec<Revision>,
    /// For the other kinds: the pods that were made from an earlier template.
    pub outdated: BTreeSet<Key>,
    /// Pods that were taken away. Each is the best model for its own replacement.
    pub vacancies: Vec<Arc<Pod>>,
    /// Why the last sync could not create a pod.
    pub refusal: Option<Refusal>,
    /// Whether a rollout that was under way at the start stays where it is, as a canary does between its steps.
    pub is_held: bool,
    /// For a DaemonSet: the nodes to look at in the next sync.
    pub nodes_to_check: BTreeSet<Text>,
}

#[derive(Clone, Debug)]
pub struct Revision {
    /// A real pod where there is one, since it shows what webhooks add to the template.
    pub model: Pod,
    pub replicas: usize,
}

impl Controller {
    pub fn new(id: &WorkloadId, workload: Arc<Workload>, current: Revision) -> Self {
        Self {
            id: id.clone(),
            workload,
            is_listed: true,
            current,
            earlier: Vec::new(),
            outdated: BTreeSet::new(),
            vacancies: Vec::new(),
            refusal: None,
            is_held: false,
            nodes_to_check: BTreeSet::new(),
        }
    }

    pub fn replicas(&self) -> usize {
        if self.id.controller_type() == ControllerType::Deployment {
            self.workload.wanted(&WorkloadKind::Deployment)
        } else {
            self.current.replicas
        }
    }

    /// Whether it replaces running pods by itself when its template changes.
    pub fn rolls(&self) -> bool {
        let spec = &self.workload.spec;
        self.id.kind.rolls() && spec.strategy.kind != "OnDelete" && !spec.paused && !self.is_held
    }

    pub fn is_current(&self, pod: &Pod) -> bool {
        !self.outdated.contains(&pod.key)
            && (self.id.controller_type() != ControllerType::Deployment || same_set(pod, &self.current.model))
    }

    /// Changes its own object, in the cluster too if it is there.
    pub fn update(&mut self, world: &mut World, change: impl FnOnce(&mut Workload)) {
        change(Arc::make_mut(&mut self.workload));
        world.unsynced.insert(self.id.clone());
        match Object::of_workload(&self.id.kind, self.workload.clone()).filter(|_| self.is_listed) {
            Some(object) => world.put(object),
            None => world.note(Note::Inferred(self.id.clone())),
        }
        if self.id.kind.rolls_in_steps() {
            self.is_held = false;
            world.note(Note::Promoted(self.id.clone()));
        }
    }

    /// Has a DaemonSet look at every node in its next sync.
    pub fn check_all_nodes(&mut self, cluster: &Cluster) {
        self.nodes_to_check.extend(cluster.nodes().iter().map(|node| node.name().clone()));
    }
}
