//! A PodGroup with its pods.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::shares::counted;
use super::system::SCHEDULER_NAME;
use crate::addons::queueing::{Move, job_of};
use crate::cluster::Cluster;
use crate::model::custom::pod_groups::{GroupPhase, PodGroup};
use crate::model::custom_kinds::marks::{GROUP_NAME, TASK_SPEC};
use crate::model::{CustomObject, Key, Kind, OrderBy, Pod, Reference, Resources, Role, Text, WorkloadId};

const DEFAULT_QUEUE: Text = Text::constant("default");

#[derive(Clone)]
pub struct Gang {
    pub group: Arc<PodGroup>,
    pub job: WorkloadId,
    pub queue: Text,
    pub phase: GroupPhase,
    pub priority: i32,
    pub min_resources: Option<Resources>,
    pub placed: Vec<Arc<Pod>>,
    /// In the order in which they are tried.
    pub unplaced: Vec<Arc<Pod>>,
    /// The requests of the placed pods, and of all.
    pub held: Resources,
    pub request: Resources,
}

pub fn is_job(object: &CustomObject) -> bool {
    object.is_a("batch.volcano.sh", "Job")
}

/// The name of its PodGroup, which need not exist.
pub fn group_name(pod: &Pod) -> Option<&Text> {
    pod.spec.marks.gang.get(GROUP_NAME)
}

/// A pod that a simulation makes from a template has no annotation yet, and goes by its controller.
pub fn group_of<'a>(cluster: &'a Cluster, pod: &Pod) -> Option<&'a Arc<PodGroup>> {
    let groups = &cluster.objects().pod_groups;
    if let Some(name) = group_name(pod) {
        return groups.get(&pod.key.sibling(name));
    }
    let owner = pod.owner.as_ref().filter(|_| !pod.uid.is_set() && !groups.is_empty())?;
    let is_owner = |group: &PodGroup| {
        group.metadata.owner().is_some_and(|own| (&own.kind, &own.name) == (&owner.kind, &owner.name))
    };
    groups.starting_with(pod.key.sibling(&Text::default())).find(|group| is_owner(group))
}

pub fn role_of(pod: &Pod) -> Option<&Text> {
    pod.spec.marks.gang.get(TASK_SPEC).or_else(|| pod.labels.get(TASK_SPEC))
}

pub fn reference(group: &PodGroup) -> Reference {
    Kind::PodGroup.reference(&group.metadata.key())
}

pub fn owner(group: &PodGroup) -> Option<WorkloadId> {
    Some(WorkloadId::of_owner(&group.metadata.namespace, group.metadata.owner()?))
}

/// Without those that are finished or terminating.
pub fn pods_by_group(cluster: &Cluster) -> HashMap<Key, Vec<Arc<Pod>>> {
    let mut all = HashMap::<Key, Vec<Arc<Pod>>>::default();
    for pod in cluster.objects().pods.iter().filter(|pod| !pod.is_finished() && !pod.is_terminating()) {
        if let Some(group) = group_of(cluster, pod) {
            all.entry(group.metadata.key()).or_default().push(pod.clone());
        }
    }
    all
}

pub fn requests(cluster: &Cluster, pod: &Arc<Pod>) -> Resources {
    cluster.pod_info(pod).resources.requests.clone()
}

fn sum_of_requests(cluster: &Cluster, pods: &[Arc<Pod>]) -> Resources {
    let mut sum = Resources::default();
    for alike in pods.chunk_by(|a, b| Arc::ptr_eq(&a.spec, &b.spec)) {
        let each = requests(cluster, &alike[0]);
        for _ in alike {
            sum.add(&each);
        }
    }
    sum
}

/// The pods that a Volcano Job makes once its group is enqueued, under names that no real pod has.
pub fn pods_of_job(cluster: &Cluster, job: &CustomObject, group: &Text) -> Vec<Pod> {
    let id = job.id();
    let of_role = |role: &Role| {
        let template = &role.workload.spec.template;
        let mut spec = template.spec.clone();
        let own = Arc::make_mut(&mut spec);
        own.scheduler_name = job.spec()["schedulerName"].as_str().unwrap_or(SCHEDULER_NAME).into();
        own.marks.gang.set(GROUP_NAME, group.clone());
        let labels = template.metadata.labels.with(Text::constant(TASK_SPEC), role.name.clone());
        let owner = Some(Arc::new(id.as_owner()));
        let model = cluster.admitted(&Pod { key: id.key.clone(), labels, owner, spec, ..Pod::default() });
        let count = role.workload.wanted(&id.kind).min(Move::MAX_PODS);
        let named =
            |index| Pod { key: id.key.sibling(&format!("{group}/{}-{index}", role.name).into()), ..model.clone() };
        (0..count).map(named).collect_vec()
    };
    job.roles.iter().flat_map(of_role).collect()
}

impl Gang {
    pub fn all(cluster: &Cluster) -> Vec<Self> {
        let mut pods = pods_by_group(cluster);
        let groups = cluster.objects().pod_groups.iter();
        groups.map(|group| Self::new(cluster, group, pods.remove(&group.metadata.key()).unwrap_or_default())).collect()
    }

    fn new(cluster: &Cluster, group: &Arc<PodGroup>, pods: Vec<Arc<Pod>>) -> Self {
        let class = cluster.objects().priority_classes.named(&group.spec.priority_class_name);
        let mut gang = Self {
            group: group.clone(),
            job: job_of(cluster, &reference(group), group.metadata.owner(), pods.iter()),
            queue: group.spec.queue.non_empty().cloned().unwrap_or(DEFAULT_QUEUE),
            phase: group.status.phase,
            priority: class.map_or(0, |class| class.value),
            min_resources: group.spec.min_resources.as_ref().map(counted),
            placed: Vec::new(),
            unplaced: Vec::new(),
            held: Resources::default(),
            request: Resources::default(),
        };
        gang.set_pods(cluster, pods);
        gang
    }

    pub fn set_pods(&mut self, cluster: &Cluster, pods: Vec<Arc<Pod>>) {
        (self.placed, self.unplaced) = pods.into_iter().partition(|pod| pod.node.is_some());
        self.unplaced.order_by(|pod| (Reverse(pod.priority()), pod.ordinal(), pod.created));
        self.held = sum_of_requests(cluster, &self.placed);
        self.request = self.held.plus(&sum_of_requests(cluster, &self.unplaced));
    }

    pub fn pod_count(&self) -> usize {
        self.placed.len() + self.unplaced.len()
    }

    /// How many more pods must get a node before any does.
    pub fn lacking(&self) -> usize {
        self.group.spec.min_member.saturating_sub(self.placed.len().saturating_add(self.group.status.succeeded))
    }

    pub fn has_started(&self) -> bool {
        self.lacking() == 0 && (self.phase != GroupPhase::Pending || !self.placed.is_empty())
    }

    pub fn waits(&self) -> bool {
        !self.has_started() || !self.unplaced.is_empty()
    }

    /// How many pods of its minimum don't exist, in all or in its roles.
    pub fn missing_members(&self) -> usize {
        let spec = &self.group.spec;
        let in_role =
            |role: &Text| self.placed.iter().chain(&self.unplaced).filter(|pod| role_of(pod) == Some(role)).count();
        let of_roles = spec.min_task_member.iter().fold(0_usize, |sum, (_, count)| sum.saturating_add(*count));
        // It isn't known which roles the pods that have ended were in.
        let counts_roles = of_roles <= spec.min_member && self.group.status.succeeded == 0;
        let roles = spec.min_task_member.iter().filter(|_| counts_roles);
        let by_roles: usize = roles.map(|(role, count)| count.saturating_sub(in_role(role))).sum();
        self.lacking().saturating_sub(self.unplaced.len()).max(by_roles)
    }

    /// The room that enqueueing has promised it, and that it has yet to take.
    pub fn promise(&self) -> Resources {
        match (&self.min_resources, self.phase) {
            (Some(minimum), GroupPhase::Inqueue) => minimum.clone(),
            (Some(minimum), GroupPhase::Running) if self.lacking() == 0 => minimum.less(&self.held),
            _ => Resources::default(),
        }
    }

    /// What it holds beyond its minimum.
    pub fn surplus(&self) -> Resources {
        self.min_resources.as_ref().map_or_else(|| self.held.clone(), |minimum| self.held.less(minimum))
    }

    /// The pods that its job has yet to make. `None` if it has none, and its job is out of sight.
    pub fn pods_to_come(&self, cluster: &Cluster) -> Option<Vec<Pod>> {
        if self.pod_count() > 0 {
            return Some(Vec::new());
        }
        let job = cluster.custom_workload(&self.job).filter(|object| is_job(object) && !object.roles.is_empty())?;
        Some(pods_of_job(cluster, job, &self.group.metadata.name))
    }

    /// Whether it runs until someone stops it.
    pub fn is_service(&self) -> bool {
        self.job.kind.rolls()
    }
}
