//! What all controllers have in common: a number of replicas, and a pod to make them after.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::decision::{Note, Refusal, RemovalCause};
use super::driver::{Simulation, Ties};
use super::{daemon_set, deployment, stateful_set};
use crate::cluster::Cluster;
use crate::model::{
    Container, ControllerType, Key, Object, Phase, Pod, PodSpec, PodTemplate, Quantity, SpreadConstraint, TemplateMeta,
    Text, Uid, Workload, WorkloadId, WorkloadKind,
};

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
    /// For a DaemonSet: the nodes to look at in the next sync.
    pub nodes_to_check: BTreeSet<Text>,
}

#[derive(Clone, Debug)]
pub struct Revision {
    /// A real pod where there is one, since it shows what webhooks add to the template.
    pub model: Pod,
    pub replicas: usize,
}

/// Whether the pod looks made from the template, allowing for what admission adds.
pub fn follows(pod: &Pod, template: &PodTemplate) -> bool {
    let (own, wanted) = (&pod.spec, &template.spec);
    let has = |wanted: &Container| {
        let requests = wanted.resources.requests.or(&wanted.resources.limits);
        own.all_containers().find(|own| own.name == wanted.name).is_some_and(|own| {
            let asks_the_same = |(name, amount): (&Text, &Quantity)| {
                own.resources.requests.get(name) == Some(&amount.rounded_to_millis())
            };
            requests.iter().all(asks_the_same) && (own.ports.len() == wanted.ports.len())
        })
    };
    let terms = |spec: &PodSpec| {
        let required = spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required);
        required.map(|term| term.topology_key.clone()).collect_vec()
    };
    let spreads = |spec: &PodSpec| {
        let rules = spec.topology_spread_constraints.iter();
        rules.map(|rule| SpreadConstraint { label_selector: None, ..rule.clone() }).collect_vec()
    };
    wanted.all_containers().all(has)
        && pod.labels.contains_all(&template.metadata.labels)
        && own.node_selector.contains_all(&wanted.node_selector)
        && wanted.tolerations.iter().all(|toleration| own.tolerations.contains(toleration))
        && (pod.is_managed_by(ControllerType::DaemonSet) || own.affinity.node.required == wanted.affinity.node.required)
        && terms(own) == terms(wanted)
        && spreads(own) == spreads(wanted)
        && own.scheduler() == wanted.scheduler()
}

pub fn is_live(pod: &Pod) -> bool {
    !pod.is_terminating() && !pod.is_finished()
}

pub fn live_pods(cluster: &Cluster, id: &WorkloadId) -> Vec<Arc<Pod>> {
    cluster.pods_of(id).filter(|pod| is_live(pod)).cloned().collect()
}

/// The pod that the API server would store for a template.
pub fn from_template(cluster: &Cluster, id: &WorkloadId, template: &PodTemplate) -> Pod {
    cluster.admitted(&Pod {
        key: id.key.clone(),
        labels: template.metadata.labels.clone(),
        owner: Some(Arc::new(id.as_owner())),
        spec: template.spec.clone(),
        ..Pod::default()
    })
}

/// A pod without what was its own.
pub fn as_model(pod: &Pod) -> Pod {
    Pod { uid: Uid::default(), created: None, status: None, ..pod.unplaced() }
}

fn inferred(id: &WorkloadId, pods: &[Arc<Pod>]) -> Option<Workload> {
    let newest = pods.iter().max_by_key(|pod| pod.created)?;
    let largest_revision = pods.iter().counts_by(|pod| pod.owner.clone()).into_values().max()?;
    let mut workload = Workload::default();
    (workload.metadata.namespace, workload.metadata.name) = (id.key.namespace.clone(), id.key.name.clone());
    workload.spec.replicas = largest_revision.try_into().ok();
    workload.spec.parallelism = workload.spec.replicas;
    let model = if id.controller_type() == ControllerType::DaemonSet {
        daemon_set::unpinned(newest, None)
    } else {
        as_model(newest)
    };
    workload.spec.template = PodTemplate { metadata: TemplateMeta { labels: model.labels }, spec: model.spec };
    Some(workload)
}

impl Controller {
    fn new(id: &WorkloadId, workload: Arc<Workload>, current: Revision) -> Self {
        Self {
            id: id.clone(),
            workload,
            is_listed: true,
            current,
            earlier: Vec::new(),
            outdated: BTreeSet::new(),
            vacancies: Vec::new(),
            refusal: None,
            nodes_to_check: BTreeSet::new(),
        }
    }

    /// Each new node wakes every DaemonSet, so this looks at no more of its thousands of pods than it must.
    fn of_daemon_set(cluster: &Cluster, id: &WorkloadId, set: &Arc<Workload>) -> Self {
        let (template, pods) = (&set.spec.template, cluster.owned_by(id));
        let live = || pods.iter().filter(|pod| is_live(pod));
        let example = live().find(|pod| follows(pod, template)).or_else(|| live().next());
        let model = example
            .map_or_else(|| from_template(cluster, id, template), |pod| daemon_set::unpinned(pod, Some(template)));
        Self::new(id, set.clone(), Revision { model, replicas: pods.len() })
    }

    fn of(cluster: &Cluster, id: &WorkloadId) -> Option<Self> {
        let listed = cluster.workload(id).filter(|workload| workload.has_template());
        if let Some(set) = listed.filter(|_| id.controller_type() == ControllerType::DaemonSet) {
            return Some(Self::of_daemon_set(cluster, id, set));
        }
        let pods = live_pods(cluster, id);
        let workload = listed.cloned().or_else(|| inferred(id, &pods).map(Arc::new))?;
        let template = &workload.spec.template;
        let is_outdated =
            |pod: &Pod| match (workload.status.update_revision.non_empty(), pod.labels.get(REVISION_LABEL)) {
                (Some(latest), Some(own)) => latest != own,
                _ => {
                    listed.is_some()
                        && matches!(id.controller_type(), ControllerType::StatefulSet | ControllerType::ReplicaSet)
                        && !follows(pod, template)
                }
            };
        let up_to_date = || pods.iter().filter(|pod| !is_outdated(pod));
        let model = match up_to_date().find(|pod| follows(pod, template)).or_else(|| up_to_date().next()) {
            Some(pod) if id.controller_type() == ControllerType::DaemonSet => daemon_set::unpinned(pod, Some(template)),
            Some(pod) => as_model(pod),
            None => from_template(cluster, id, template),
        };
        // A gap between a set's size and its pods has a cause that a simulation can't see, so it is left as it is.
        let replicas = if id.controller_type() == ControllerType::StatefulSet || pods.is_empty() {
            workload.wanted(&id.kind)
        } else {
            pods.len()
        };
        let outdated = pods.iter().filter(|pod| is_outdated(pod)).map(|pod| pod.key.clone()).collect();
        let mut controller =
            Self { is_listed: listed.is_some(), outdated, ..Self::new(id, workload, Revision { model, replicas }) };
        if id.controller_type() == ControllerType::Deployment {
            deployment::find_revisions(cluster, &mut controller, &pods);
        }
        Some(controller)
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
        self.id.kind.rolls() && spec.strategy.kind != "OnDelete" && !spec.paused
    }

    fn is_current(&self, pod: &Pod) -> bool {
        !self.outdated.contains(&pod.key)
            && (self.id.controller_type() != ControllerType::Deployment || same_set(pod, &self.current.model))
    }
}

pub fn same_set(a: &Pod, b: &Pod) -> bool {
    a.owner.as_ref().map(|owner| &owner.name) == b.owner.as_ref().map(|owner| &owner.name)
}

impl Simulation {
    /// `None` for a workload with neither an object nor a live pod.
    pub(super) fn controller(&mut self, id: &WorkloadId) -> Option<&mut Controller> {
        if !self.controllers.contains_key(id) {
            let controller = Controller::of(&self.cluster, id)?;
            self.controllers.insert(id.clone(), controller);
        }
        self.controllers.get_mut(id)
    }

    /// Runs `act` with the controller taken out, so that both can be changed.
    pub(super) fn with_controller<T>(
        &mut self,
        id: &WorkloadId,
        act: impl FnOnce(&mut Self, &mut Controller) -> T,
    ) -> Option<T> {
        let mut controller = self.controllers.remove(id).or_else(|| Controller::of(&self.cluster, id))?;
        let result = act(self, &mut controller);
        self.controllers.insert(id.clone(), controller);
        Some(result)
    }

    pub(super) fn sync(&mut self, id: &WorkloadId) {
        self.with_controller(id, |simulation, controller| {
            controller.refusal = None;
            match id.controller_type() {
                ControllerType::Deployment => simulation.sync_deployment(controller),
                ControllerType::StatefulSet => simulation.sync_stateful_set(controller),
                ControllerType::DaemonSet => simulation.sync_daemon_set(controller),
                _ => {
                    let pods = live_pods(&simulation.cluster, id);
                    simulation.resize(controller, &controller.current.clone(), &pods, &RemovalCause::ScaledDown);
                }
            }
        });
    }

    /// Creates or deletes pods of one revision until it has as many as it should. `all` are the workload's live pods.
    pub(super) fn resize(
        &mut self,
        controller: &mut Controller,
        revision: &Revision,
        all: &[Arc<Pod>],
        cause: &RemovalCause,
    ) {
        let mut own = all.iter().filter(|pod| same_set(pod, &revision.model)).collect_vec();
        if own.len() > revision.replicas {
            let crowding = all.iter().counts_by(|pod| &pod.node);
            if self.ties == Ties::LastByName {
                own.reverse();
            }
            own.sort_by_key(|pod| {
                (pod.node.is_some(), pod.phase != Phase::Pending, pod.ready, Reverse(crowding[&pod.node]))
            });
            own[..own.len() - revision.replicas].iter().for_each(|pod| self.discard(pod, cause.clone()));
        }
        for _ in own.len()..revision.replicas {
            if controller.refusal.is_some() || self.token.check().is_err() {
                return;
            }
            let vacancy = controller.vacancies.iter().rposition(|pod| same_set(pod, &revision.model));
            let vacancy = vacancy
                .map(|index| controller.vacancies.remove(index))
                .filter(|pod| !controller.outdated.remove(&pod.key));
            let pod = self.named_after_owner(vacancy.map_or_else(|| revision.model.clone(), |pod| as_model(&pod)));
            controller.refusal = self.create(pod).err();
        }
    }

    pub(super) fn named_after_owner(&mut self, pod: Pod) -> Pod {
        let stem = pod.owner.as_ref().map_or(pod.name(), |owner| &owner.name);
        loop {
            let key = pod.key.sibling(&format!("{stem}-new{}", self.next_serial()).into());
            if self.cluster.pod(&key).is_none() {
                return Pod { key, ..pod };
            }
        }
    }

    /// Changes the controller's own object, in the cluster too if it is there.
    pub(super) fn update(&mut self, controller: &mut Controller, change: impl FnOnce(&mut Workload)) {
        change(Arc::make_mut(&mut controller.workload));
        self.unsynced.insert(controller.id.clone());
        match Object::of_workload(&controller.id.kind, controller.workload.clone()).filter(|_| controller.is_listed) {
            Some(object) => self.put(object),
            None => self.note(Note::Inferred(controller.id.clone())),
        }
    }

    /// Has the controller make its pods after a new model from now on.
    pub(super) fn revise(&mut self, controller: &mut Controller, model: Pod) {
        let pods = live_pods(&self.cluster, &controller.id);
        match controller.id.controller_type() {
            ControllerType::Deployment => self.add_revision(controller, model),
            ControllerType::Job => {
                self.note(Note::Recreated(controller.id.clone()));
                for pod in &pods {
                    self.discard(pod, RemovalCause::Deleted);
                }
                controller.current.model = self.readmitted(model);
            }
            _ => {
                let labels = model.labels.with(REVISION_LABEL.into(), format!("rev{}", self.next_serial()).into());
                controller.current.model = self.readmitted(Pod { labels, ..model });
                controller.outdated.extend(pods.iter().chain(&controller.vacancies).map(|pod| pod.key.clone()));
            }
        }
        let waits_for_ready =
            controller.id.controller_type() == ControllerType::StatefulSet && pods.iter().any(|pod| pod.node.is_none());
        if waits_for_ready
            || (!controller.rolls() && controller.id.controller_type() != ControllerType::Job && !pods.is_empty())
        {
            self.note(Note::NoRollout(controller.id.clone()));
        }
    }

    /// Admits a pod again after a change. What label keys wrote into its selectors the last time must go first.
    pub(super) fn readmitted(&self, mut pod: Pod) -> Pod {
        let spec = Arc::make_mut(&mut pod.spec);
        for rule in &mut spec.topology_spread_constraints {
            if let Some(selector) = &mut rule.label_selector {
                selector.match_expressions.retain(|merged| !rule.match_label_keys.contains(&merged.key));
            }
        }
        let affinity = Arc::make_mut(&mut spec.affinity);
        for rules in [&mut affinity.pod_affinity, &mut affinity.pod_anti_affinity].map(Arc::make_mut) {
            for term in rules.required.iter_mut().chain(rules.preferred.iter_mut().map(|weighted| &mut weighted.term)) {
                let term = Arc::make_mut(term);
                let is_merged =
                    |key: &Text| term.match_label_keys.contains(key) || term.mismatch_label_keys.contains(key);
                if let Some(selector) = &mut term.label_selector {
                    selector.match_expressions.retain(|rule| !is_merged(&rule.key));
                }
            }
        }
        self.cluster.admitted(&pod)
    }

    /// The next replica, without anything that would be its own.
    pub fn next_replica(&self, id: &WorkloadId) -> Option<Pod> {
        if id.is_pod() {
            return self.cluster.pod(&id.key).map(|pod| as_model(pod));
        }
        let controller = self.controllers.get(id).cloned().or_else(|| Controller::of(&self.cluster, id))?;
        Some(stateful_set::without_own_claims(controller.current.model, &controller.workload))
    }

    pub fn refusals(&self) -> impl Iterator<Item = (WorkloadId, usize, Refusal)> {
        self.controllers.values().filter_map(|controller| {
            let refusal = controller.refusal.clone()?;
            let missing = controller.replicas().saturating_sub(live_pods(&self.cluster, &controller.id).len());
            Some((controller.id.clone(), missing.max(1), refusal))
        })
    }

    /// With how many replicas are up to date and placed, and how many there should be.
    pub fn stalled_rollouts(&self) -> impl Iterator<Item = (WorkloadId, usize, usize)> {
        let rolling = self
            .controllers
            .values()
            .filter(|controller| controller.rolls() && controller.workload.spec.strategy.rolling_update.partition == 0);
        rolling.filter(|controller| !controller.outdated.is_empty() || !controller.earlier.is_empty()).filter_map(
            |controller| {
                let pods = live_pods(&self.cluster, &controller.id);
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
