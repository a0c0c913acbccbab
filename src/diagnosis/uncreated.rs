//! Why pods that should exist don't.

use super::create_failures::{CreateFailure, Shortage, Subject};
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
}

pub fn find(cluster: &Cluster) -> Vec<Uncreated> {
    let explain = |pods: MissingPods| {
        let failure = CreateFailure::recognise(&Shortage { cluster, pods: &pods }).next()?;
        let MissingPods { controller, workload, count, since, .. } = pods;
        Some(Uncreated { controller, workload, missing: count, since, failure })
    };
    cluster.missing_pods().into_iter().filter_map(explain).collect()
}

impl Uncreated {
    pub fn code(&self) -> &'static str {
        self.failure.rule().code()
    }

    pub fn words(&self) -> Wording {
        let controller = format!("{} {}", self.controller.kind, self.controller.key.name);
        let cant_create = format!("{controller} can't create {}", count(self.missing, "pod"));
        let Wording { headline, story } = self.failure.rule().words(&Subject { controller, cant_create });
        Wording::new(format!("not created: {headline}"), story)
    }
}
