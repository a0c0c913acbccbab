//! Everything that is waiting, folded by workload, the most urgent first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::urgency::{Lane, Severity};
use crate::addons::queueing::Group;
use crate::cluster::Cluster;
use crate::diagnosis::uncreated::Uncreated;
use crate::diagnosis::{Diagnosis, Tracer, VerdictCache};
use crate::engine::Profiles;
use crate::model::{Key, LabelSelector, OrderBy, Pod, Text, Time, WorkloadId, WorkloadKind};

#[derive(Clone, Debug, PartialEq)]
pub struct Waiting {
    pub id: WorkloadId,
    /// The stuck ones first, and of those the longest waiting.
    pub pods: Vec<Diagnosis>,
    pub uncreated: Vec<Uncreated>,
    /// How many pods it has or should have.
    pub size: usize,
    pub ready: usize,
    /// How many pods should be ready, which leaves out a rollout's surge.
    pub wanted: usize,
    pub severity: Severity,
    /// The one that it is a run of.
    pub cron_job: Option<WorkloadId>,
}

impl Waiting {
    pub fn stuck_count(&self) -> usize {
        self.pods.iter().filter(|diagnosis| diagnosis.stuck).count()
            + self.uncreated.iter().filter(|entry| entry.stuck).map(|entry| entry.missing).sum::<usize>()
    }

    /// Whether it is a job of which nothing is stuck, and some of which waits its turn.
    pub fn waits_its_turn(&self) -> bool {
        self.stuck_count() == 0 && (!self.uncreated.is_empty() || self.pods.iter().any(Diagnosis::waits_its_turn))
    }

    pub fn lane(&self) -> Lane {
        match self.stuck_count() {
            0 if self.waits_its_turn() => Lane::WaitsItsTurn,
            0 => Lane::OnItsWay,
            _ => Lane::Stuck,
        }
    }

    /// The pod that stands for it. `None` where the pods that it lacks are the matter.
    pub fn example(&self) -> Option<&Diagnosis> {
        self.pods.first().filter(|diagnosis| diagnosis.stuck || self.uncreated.is_empty())
    }

    pub fn code(&self) -> Option<&'static str> {
        self.example().map(Diagnosis::code).or_else(|| self.uncreated.first().map(Uncreated::code))
    }

    /// What it is listed under when waits are grouped by their root cause.
    pub fn root_summary(&self, now: Time) -> Option<String> {
        let of_uncreated = |own: &Uncreated| own.shared_cause().unwrap_or_else(|| own.words().headline);
        self.example().map(|own| own.root_summary(now)).or_else(|| self.uncreated.first().map(of_uncreated))
    }

    /// The first of its groups that waits.
    pub fn group(&self) -> Option<&Arc<Group>> {
        self.pods.iter().find_map(Diagnosis::waiting_group).or_else(|| self.uncreated.iter().find_map(Uncreated::group))
    }

    pub fn since(&self) -> Option<Time> {
        let of_pod = self.pods.first().and_then(|diagnosis| diagnosis.pod.created);
        of_pod.into_iter().chain(self.uncreated.iter().filter_map(|entry| entry.since)).min()
    }

    /// How many of its pods wait for a node that is on its way.
    pub fn coming_count(&self) -> usize {
        self.pods.iter().filter(|diagnosis| diagnosis.awaits_new_node()).count()
    }

    /// The root cause of all that is stuck in it, if other workloads may share that.
    pub fn shared_cause(&self) -> Option<String> {
        let of_pods = self.pods.iter().filter(|diagnosis| diagnosis.stuck).map(Diagnosis::shared_cause);
        let of_uncreated = self.uncreated.iter().filter(|entry| entry.stuck).map(Uncreated::shared_cause);
        of_pods.chain(of_uncreated).all_equal_value().ok()?
    }

    /// Stuck before merely waiting, services before batch, then by priority and by age.
    fn urgency(&self) -> impl Ord + use<> {
        let priority = self.pods.first().map_or(0, |diagnosis| diagnosis.pod.priority());
        // Jobs that wait their turn come last, the first of each line first.
        let place = self.waits_its_turn().then(|| self.group().and_then(|group| group.place).map(|own| own.position));
        (self.lane(), place, self.severity, Reverse(priority), self.since().unwrap_or(Time::MAX_UTC))
    }
}

/// How much waits, in all.
#[derive(Clone, Copy)]
pub struct Tally {
    pub stuck_pods: usize,
    pub stuck_workloads: usize,
    /// Pods whose node is on its way.
    pub coming: usize,
    /// Jobs that wait their turn.
    pub batch: usize,
}

impl Tally {
    pub fn of(workloads: &[Waiting]) -> Self {
        Self {
            stuck_pods: workloads.iter().map(Waiting::stuck_count).sum(),
            stuck_workloads: workloads.iter().filter(|waiting| waiting.stuck_count() > 0).count(),
            coming: workloads.iter().map(Waiting::coming_count).sum(),
            batch: workloads.iter().filter(|waiting| waiting.waits_its_turn()).count(),
        }
    }
}

pub fn diagnose_all(
    cluster: &Cluster,
    profiles: &Profiles,
    pods: &[&Arc<Pod>],
    now: Time,
    cache: &mut VerdictCache,
) -> Vec<Diagnosis> {
    let mut tracer = Tracer::new(cluster, profiles, now).knowing(cache);
    let judged = pods.iter().zip(cache.judge(cluster, profiles, pods));
    judged
        .map(|(pod, fit_result)| tracer.traced(Diagnosis::with_fit_result(cluster, profiles, pod, fit_result, now)))
        .collect()
}

/// The waiting pods and missing replicas of one namespace, or of all.
pub fn waiting(cluster: &Cluster, profiles: &Profiles, namespace: Option<&Text>, now: Time) -> Vec<Waiting> {
    waiting_again(cluster, profiles, namespace, now, &mut VerdictCache::default())
}

/// The same, building on what was found in earlier snapshots.
pub fn waiting_again(
    cluster: &Cluster,
    profiles: &Profiles,
    namespace: Option<&Text>,
    now: Time,
    cache: &mut VerdictCache,
) -> Vec<Waiting> {
    let pods = cluster.waiting_pods().filter(|pod| is_within(namespace, &pod.key)).collect_vec();
    let diagnoses = diagnose_all(cluster, profiles, &pods, now, cache);
    with_uncreated(cluster, profiles, namespace, now, cache, diagnoses)
}

pub(super) fn is_within(namespace: Option<&Text>, key: &Key) -> bool {
    namespace.is_none_or(|namespace| key.namespace == *namespace)
}

pub(super) fn with_uncreated(
    cluster: &Cluster,
    profiles: &Profiles,
    namespace: Option<&Text>,
    now: Time,
    cache: &mut VerdictCache,
    mut diagnoses: Vec<Diagnosis>,
) -> Vec<Waiting> {
    diagnoses.retain(|diagnosis| diagnosis.stuck || !diagnosis.pod.was_refused());
    let mut uncreated = if cluster.coverage.is_loading() {
        Vec::new()
    } else {
        Tracer::new(cluster, profiles, now).knowing(cache).uncreated()
    };
    uncreated.retain(|entry| is_within(namespace, &entry.workload.key));
    fold(cluster, diagnoses, uncreated)
}

/// What it will be once the workload's waiting pods are judged.
pub(super) fn severity_of(cluster: &Cluster, id: &WorkloadId, waiting_pods: usize) -> Severity {
    let Size { ready, wanted, .. } = Size::of(cluster, id, waiting_pods, 0);
    Severity::of(id, ready, wanted)
}

/// See the fields of [`Waiting`].
struct Size {
    size: usize,
    ready: usize,
    wanted: usize,
}

impl Size {
    fn of(cluster: &Cluster, id: &WorkloadId, waiting: usize, missing: usize) -> Self {
        let (mut existing, mut ready) = (0, 0);
        for pod in cluster.pods_of(id).filter(|pod| !pod.is_terminating()) {
            existing += usize::from(!pod.is_finished());
            ready += usize::from(pod.ready);
        }
        let size = existing.max(waiting) + missing;
        let wanted = cluster.workload(id).map(|own| own.wanted(&id.kind)).filter(|own| *own > 0).unwrap_or(size);
        Self { size, ready, wanted }
    }
}

pub fn fold(cluster: &Cluster, diagnoses: Vec<Diagnosis>, uncreated: Vec<Uncreated>) -> Vec<Waiting> {
    let mut by_workload = BTreeMap::<_, (Vec<Diagnosis>, Vec<Uncreated>)>::new();
    for diagnosis in diagnoses {
        let id =
            diagnosis.waiting_group().map_or_else(|| cluster.workload_of(&diagnosis.pod), |group| group.job.clone());
        by_workload.entry(id).or_default().0.push(diagnosis);
    }
    for entry in uncreated {
        by_workload.entry(entry.workload.clone()).or_default().1.push(entry);
    }
    let describe = |(id, (mut pods, uncreated)): (WorkloadId, (Vec<Diagnosis>, Vec<Uncreated>))| {
        pods.order_by(|diagnosis| (!diagnosis.stuck, diagnosis.pod.node.is_some(), diagnosis.pod.created));
        let missing = uncreated.iter().map(|entry| entry.missing).sum();
        let Size { size, ready, wanted } = Size::of(cluster, &id, pods.len(), missing);
        let owner = cluster.owners_above(&id).next().map(|owner| WorkloadId::of_owner(&id.key.namespace, &owner));
        let cron_job = owner.filter(|owner| owner.kind == WorkloadKind::CronJob);
        Waiting { severity: Severity::of(&id, ready, wanted), id, pods, uncreated, size, ready, wanted, cron_job }
    };
    let mut all: Vec<_> = by_workload.into_iter().map(describe).collect();
    all.order_by(Waiting::urgency);
    all
}

/// Which of all that waits is asked about.
#[derive(Default)]
pub struct Sieve {
    /// For pods, and for the templates of those that are missing.
    pub selector: LabelSelector,
    pub created_before: Option<Time>,
}

impl Sieve {
    pub fn takes_workload(&self, cluster: &Cluster, id: &WorkloadId) -> bool {
        let labels = cluster.workload(id).map(|own| &own.spec.template.metadata.labels);
        let mut all = labels.into_iter().chain(cluster.metadata_of(id).map(|own| &own.labels));
        self.selector.is_empty() || all.any(|labels| self.selector.matches(labels))
    }

    pub fn apply(&self, cluster: &Cluster, all: Vec<Waiting>) -> Vec<Waiting> {
        // What has no age may be of any.
        let is_old = |since: Option<Time>| since.zip(self.created_before).is_none_or(|(since, latest)| since <= latest);
        let sifted = all.into_iter().map(|mut waiting| {
            waiting.pods.retain(|own| self.selector.matches(&own.pod.labels) && is_old(own.pod.created));
            waiting.uncreated.retain(|own| self.takes_workload(cluster, &own.controller) && is_old(own.since));
            waiting
        });
        sifted.filter(|waiting| !(waiting.pods.is_empty() && waiting.uncreated.is_empty())).collect()
    }
}

/// A workload with its pods that are neither finished nor terminating.
pub struct Running<'a> {
    pub id: WorkloadId,
    pub pods: Vec<&'a Arc<Pod>>,
    /// The newest of them, which is the most like the next one.
    pub example: &'a Arc<Pod>,
}

pub fn running<'a>(cluster: &'a Cluster, namespace: Option<&'a Text>) -> impl Iterator<Item = Running<'a>> {
    let shown = cluster
        .workloads()
        .into_iter()
        .filter(move |(id, _)| namespace.is_none_or(|namespace| id.key.namespace == *namespace));
    shown.filter_map(|(id, mut pods)| {
        pods.retain(|pod| !pod.is_finished() && !pod.is_terminating());
        Some(Running { example: pods.iter().max_by_key(|pod| pod.created)?, id, pods })
    })
}
