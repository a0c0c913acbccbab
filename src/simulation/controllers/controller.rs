//! What all controllers have in common: a number of replicas, and a pod to make them after.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::template::same_set;
use crate::cluster::Cluster;
use crate::model::{
    ControllerType, Key, Object, OnChange, Pod, PodTemplate, Role, Text, Workload, WorkloadId, WorkloadKind,
};
use crate::simulation::decision::{JobFailure, Note};
use crate::simulation::mutations::remade;
use crate::simulation::pods::live_pods;
use crate::simulation::refusal::Refusal;
use crate::simulation::world::{Ties, World};

/// A workload has one, or one for each of its roles.
#[derive(Clone, Debug)]
pub struct Controller {
    pub id: WorkloadId,
    pub role: Option<Role>,
    pub workload: Arc<Workload>,
    /// Whether `workload` is the real object, and not inferred from the pods.
    pub is_listed: bool,
    pub on_change: OnChange,
    pub current: Revision,
    /// A Deployment's earlier ReplicaSets, the oldest first. For a StatefulSet, the revision below its partition.
    pub earlier: Vec<Revision>,
    /// For a Deployment: the model for a template that has no ReplicaSet yet.
    pub next: Option<Pod>,
    /// For a Deployment: its replicas when its ReplicaSets were last sized, and those plus its surge.
    pub sized_for: (usize, usize),
    /// For the other kinds: the pods that were made from an earlier template.
    pub outdated: BTreeSet<Key>,
    /// Pods that were taken away. Each is the best model for its own replacement.
    pub vacancies: Vec<Arc<Pod>>,
    /// Whether that no longer holds, as admission has changed.
    pub has_new_admission: bool,
    /// Why the last sync could not create a pod.
    pub refusal: Option<Refusal>,
    /// The pod that must be ready, or gone, before it creates the next.
    pub waits_for: Option<Arc<Pod>>,
    pub failure: Option<JobFailure>,
    /// Whether a rollout that was under way at the start stays where it is, as a canary does between its steps.
    pub is_held: bool,
    /// The template that a rollback has put back, which is known to be the earlier one in every field.
    pub restored: Option<PodTemplate>,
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
    pub fn new(cluster: &Cluster, id: &WorkloadId, workload: Arc<Workload>, current: Revision) -> Self {
        Self {
            id: id.clone(),
            role: None,
            workload,
            is_listed: true,
            on_change: cluster.on_change(id),
            current,
            earlier: Vec::new(),
            next: None,
            sized_for: (0, 0),
            outdated: BTreeSet::new(),
            vacancies: Vec::new(),
            has_new_admission: false,
            refusal: None,
            waits_for: None,
            failure: None,
            is_held: false,
            restored: None,
            nodes_to_check: BTreeSet::new(),
        }
    }

    /// Whether an earlier template that looks like its own is taken for the same. The two may differ in fields that
    /// aren't read, so a second opinion does without this piece of luck.
    pub fn trusts_likeness(&self, world: &World) -> bool {
        world.ties == Ties::FirstByName || self.restored.as_ref() == Some(&self.workload.spec.template)
    }

    pub fn replicas(&self) -> usize {
        if self.id.controller_type() == ControllerType::Deployment {
            self.workload.wanted(&WorkloadKind::Deployment)
        } else {
            self.current.replicas
        }
    }

    pub fn is_in_charge_of(&self, cluster: &Cluster, pod: &Pod) -> bool {
        self.role.as_ref().is_none_or(|role| has_role(cluster, &self.id, pod, role))
    }

    pub fn live_pods(&self, cluster: &Cluster) -> Vec<Arc<Pod>> {
        let mut pods = live_pods(cluster, &self.id);
        pods.retain(|pod| self.is_in_charge_of(cluster, pod));
        pods
    }

    /// The pod that its template makes.
    pub fn model(&self) -> &Pod {
        self.next.as_ref().unwrap_or(&self.current.model)
    }

    /// Whether it replaces running pods by itself when its template changes.
    pub fn rolls(&self) -> bool {
        let spec = &self.workload.spec;
        self.on_change == OnChange::Rolls && spec.strategy.kind != "OnDelete" && !spec.paused && !self.is_held
    }

    pub fn is_current(&self, pod: &Pod) -> bool {
        let is_deployment = self.id.controller_type() == ControllerType::Deployment;
        !self.outdated.contains(&pod.key)
            && (!is_deployment || (self.next.is_none() && same_set(pod, &self.current.model)))
    }

    /// One of its up-to-date pods as admission would let it in today.
    pub fn readmitted(&self, cluster: &Cluster, pod: Pod) -> Pod {
        let template = match cluster.origin_of(&pod) {
            _ if self.id.controller_type() != ControllerType::Deployment => Some(&self.workload.spec.template),
            origin => origin.filter(|origin| origin.is_certain).map(|origin| origin.template),
        };
        let again = |template: &PodTemplate| remade(cluster, &pod, template, None).ok();
        template.filter(|_| self.is_listed).and_then(again).unwrap_or(pod)
    }

    /// Changes its own object, in the cluster too if it is there.
    pub fn update(&mut self, world: &mut World, change: impl FnOnce(&mut Workload)) {
        change(Arc::make_mut(&mut self.workload));
        world.unsynced.insert(self.id.clone());
        if !self.is_listed {
            world.note(Note::Inferred(self.id.clone()));
        } else if let Some(object) = self.as_object(world.cluster()) {
            world.put(object);
        }
        if self.id.kind.rolls_in_steps() {
            self.is_held = false;
            world.note(Note::Promoted(self.id.clone()));
        }
    }

    fn as_object(&self, cluster: &Cluster) -> Option<Object> {
        let Some(role) = &self.role else { return Object::of_workload(&self.id.kind, self.workload.clone()) };
        let mut object = cluster.custom_workload(&self.id)?.clone();
        let own = Arc::make_mut(&mut object).roles.iter_mut().find(|own| own.name == role.name)?;
        own.workload = self.workload.clone();
        Some(Object::Custom(object))
    }

    /// Has new pods made after `model`, as admission now treats them differently. Nothing rolls out.
    pub fn readmit_all(&mut self, model: Pod) {
        *self.next.as_mut().unwrap_or(&mut self.current.model) = model;
        self.vacancies.clear();
        self.has_new_admission = true;
    }

    /// Has a DaemonSet look at every node in its next sync.
    pub fn check_all_nodes(&mut self, cluster: &Cluster) {
        self.nodes_to_check.extend(cluster.nodes().iter().map(|node| node.name().clone()));
    }
}

/// Whether a pod of the workload, or of one that it has made, has that role.
pub fn has_role(cluster: &Cluster, id: &WorkloadId, pod: &Pod, role: &Role) -> bool {
    match cluster.custom_workload(id).filter(|object| !object.roles.is_empty()) {
        Some(object) => object.role_of(&pod.labels).is_some_and(|own| own.name == role.name),
        None => id.kind.custom().and_then(|kind| pod.labels.get(kind.role_label)) == role.label.as_ref(),
    }
}
