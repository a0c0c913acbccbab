//! Why pods that should exist don't.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::agenda::{Agenda, ToSimulate};
use super::create_failures::{CreateFailure, Shortage, Subject, is_controller_manager_down};
use super::queueing::InQueue;
use super::rule::{Inquiry, Rule};
use super::trail::Trail;
use crate::addons::Queues;
use crate::addons::queueing::Group;
use crate::cluster::{Cluster, MissingPods};
use crate::model::{Time, WorkloadId};
use crate::words::{Wording, count};

#[derive(Clone, Debug, PartialEq)]
pub struct Uncreated {
    /// The controller that tries to create them.
    pub controller: WorkloadId,
    /// The workload that people know it by.
    pub workload: WorkloadId,
    pub missing: usize,
    pub since: Option<Time>,
    /// Whether it needs someone's attention, as opposed to waiting its turn.
    pub stuck: bool,
    cause: Cause,
    pub trail: Option<Arc<Trail>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Cause {
    Failure(CreateFailure),
    InQueue(InQueue),
}

pub(super) fn find(cluster: &Cluster, queues: &Queues, now: Time) -> Vec<Uncreated> {
    let mut missing = cluster.missing_pods();
    // With no controller to try, there is no refusal either.
    if is_controller_manager_down(cluster) {
        missing.extend(cluster.podless_workloads());
    }
    let waiting = || queues.groups.iter().filter(|group| !group.is_admitted);
    let in_line: HashSet<&WorkloadId> = waiting().map(|group| &group.job).collect();
    missing.retain(|pods| pods.refusal.is_some() || !is_part_of(cluster, &pods.controller, &in_line));
    let mut all = missing.into_iter().filter_map(|pods| Uncreated::of_failure(cluster, pods)).collect_vec();

    let refused: HashSet<WorkloadId> = all.iter().map(|entry| entry.workload.clone()).collect();
    let podless = waiting().filter(|group| group.unplaced.is_empty() && !refused.contains(&group.job));
    all.extend(podless.map(|group| Uncreated::of_group(group, now)));
    all
}

fn is_part_of(cluster: &Cluster, id: &WorkloadId, jobs: &HashSet<&WorkloadId>) -> bool {
    let is_job = |owner| jobs.contains(&WorkloadId::of_owner(&id.key.namespace, &owner));
    jobs.contains(id) || (!jobs.is_empty() && cluster.owners_above(id).any(is_job))
}

impl Uncreated {
    fn of_failure(cluster: &Cluster, pods: MissingPods) -> Option<Self> {
        let failure = CreateFailure::recognise(&Shortage { cluster, pods: &pods }).next()?;
        let MissingPods { controller, workload, count, since, .. } = pods;
        let stuck = failure.rule().is_stuck();
        Some(Self { controller, workload, missing: count, since, stuck, cause: Cause::Failure(failure), trail: None })
    }

    fn of_group(group: &Arc<Group>, now: Time) -> Self {
        Self {
            controller: group.job.clone(),
            workload: group.job.clone(),
            missing: group.size.saturating_sub(group.placed).max(1),
            since: group.since,
            stuck: group.is_stuck(),
            cause: Cause::InQueue(InQueue::new(group, now)),
            trail: None,
        }
    }

    /// The group that must be admitted before the pods are made.
    pub fn group(&self) -> Option<&Arc<Group>> {
        if let Cause::InQueue(own) = &self.cause { Some(&own.group) } else { None }
    }

    pub(super) fn rule(&self) -> &dyn Rule {
        match &self.cause {
            Cause::Failure(failure) => failure.rule(),
            Cause::InQueue(own) => own,
        }
    }

    pub fn code(&self) -> &'static str {
        self.rule().entry().code
    }

    pub fn words(&self) -> Wording {
        let traced = |own| match &self.trail {
            Some(trail) => trail.added_to(own, false, self.rule().despite_sound_lead()),
            None => own,
        };
        let failure = match &self.cause {
            Cause::Failure(failure) => failure,
            Cause::InQueue(own) => return traced(own.words()),
        };
        let controller = format!("{} {}", self.controller.kind, self.controller.key.name);
        let cant_create = format!("{controller} can't create {}", count(self.missing, "pod"));
        let Wording { headline, story } = traced(failure.rule().words(&Subject { controller, cant_create }));
        Wording::new(format!("not created: {headline}"), story)
    }

    /// A clause for its root cause, if other workloads may wait for the same.
    pub fn shared_cause(&self) -> Option<String> {
        let fault = self.trail.as_ref().and_then(|trail| trail.fault.as_ref());
        fault.map(|fault| fault.summary.clone()).or_else(|| self.rule().shared_cause())
    }

    pub(super) fn inquiry<'a>(&'a self, cluster: &'a Cluster, now: Time) -> Inquiry<'a> {
        Inquiry {
            cluster,
            workload: self.workload.clone(),
            object: cluster.reference_to(&self.controller),
            pod: None,
            found: self.trail.as_ref().and_then(|trail| trail.links.first()),
            now,
        }
    }

    pub fn agenda(&self, cluster: &Cluster, now: Time) -> Agenda {
        let inquiry = self.inquiry(cluster, now);
        let own = match &self.cause {
            Cause::Failure(_) => Agenda { to_simulate: Some(ToSimulate::Rollback), ..inquiry.agenda(&[self.rule()]) },
            Cause::InQueue(own) => own.agenda(&inquiry),
        };
        match self.trail.as_ref().and_then(|trail| trail.fault.as_ref()) {
            Some(fault) => own.behind(fault.agenda.clone(), true),
            None => own,
        }
    }
}
