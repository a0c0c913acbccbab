//! Why pods that should exist don't.

use std::sync::Arc;

use super::agenda::{Agenda, ToSimulate};
use super::create_failures::{CreateFailure, Shortage, Subject, is_controller_manager_down};
use super::rule::{Inquiry, Rule};
use super::trail::Trail;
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
    failure: CreateFailure,
    pub trail: Option<Arc<Trail>>,
}

pub(super) fn find(cluster: &Cluster) -> Vec<Uncreated> {
    let explain = |pods: MissingPods| {
        let failure = CreateFailure::recognise(&Shortage { cluster, pods: &pods }).next()?;
        let MissingPods { controller, workload, count, since, .. } = pods;
        Some(Uncreated { controller, workload, missing: count, since, failure, trail: None })
    };
    let mut all = cluster.missing_pods();
    // With no controller to try, there is no refusal either.
    if is_controller_manager_down(cluster) {
        all.extend(cluster.podless_workloads());
    }
    all.into_iter().filter_map(explain).collect()
}

impl Uncreated {
    pub(super) fn rule(&self) -> &dyn Rule {
        self.failure.rule()
    }

    pub fn code(&self) -> &'static str {
        self.rule().entry().code
    }

    pub fn words(&self) -> Wording {
        let controller = format!("{} {}", self.controller.kind, self.controller.key.name);
        let cant_create = format!("{controller} can't create {}", count(self.missing, "pod"));
        let own = self.failure.rule().words(&Subject { controller, cant_create });
        let Wording { headline, story } = match &self.trail {
            Some(trail) => trail.added_to(own, false, self.rule().despite_sound_lead()),
            None => own,
        };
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
        let own =
            Agenda { to_simulate: Some(ToSimulate::Rollback), ..self.inquiry(cluster, now).agenda(&[self.rule()]) };
        match self.trail.as_ref().and_then(|trail| trail.fault.as_ref()) {
            Some(fault) => own.behind(fault.agenda.clone(), true),
            None => own,
        }
    }
}
