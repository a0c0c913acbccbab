//! The questions that more than one screen asks. One that a single pane asks stands in that pane's file.

use std::sync::Arc;

use super::query::{Pace, Question};
use super::view::{Memory, View};
use crate::diagnosis::{Diagnosis, SelfCheck, Tracer};
use crate::engine::can_judge_pod;
use crate::fixes::Advice;
use crate::history::Trigger;
use crate::model::{Key, Time, WorkloadId};
use crate::simulation::{CancelToken, can_simulate};
use crate::views::blame::{self, Blame};
use crate::views::capacity::{Capacity, Grouping};
use crate::views::counsel;
use crate::views::matrix::Matrix;
use crate::views::overview::{self, Tally, Waiting};
use crate::views::risks::{self, Risks};
use crate::views::target::{self, Miss};

#[derive(PartialEq)]
pub struct OverviewQuestion {
    /// Whether a pod counts as stuck depends on the time too, so a new beat asks again of the same cluster.
    pub beat: i64,
}

pub struct Overview {
    pub waiting: Vec<Waiting>,
    /// Whether the cluster was still loading.
    pub is_partial: bool,
    pub time: Time,
    pub tally: Tally,
    /// Whether time alone may change what is said of some pod.
    pub may_change: bool,
}

impl Question for OverviewQuestion {
    type Answer = Overview;

    const PACE: Pace = Pace::Fresh;

    fn answer(&self, view: &View, _: &CancelToken, memory: &mut Memory) -> Option<Self::Answer> {
        let View { snapshot, profiles, namespace, .. } = view;
        let cache = memory.cache(view);
        let waiting = overview::waiting_again(&snapshot.cluster, profiles, namespace.as_ref(), snapshot.now(), cache);
        let mut diagnoses = waiting.iter().flat_map(|waiting| &waiting.pods);
        Some(Overview {
            is_partial: snapshot.cluster.coverage.is_loading(),
            time: snapshot.now(),
            tally: Tally::of(&waiting),
            may_change: diagnoses.any(|diagnosis| !diagnosis.stuck || diagnosis.check == SelfCheck::Stale),
            waiting,
        })
    }
}

/// Which pod stands for what the user has named.
#[derive(PartialEq)]
pub struct FindQuestion(pub String);

impl Question for FindQuestion {
    /// `None` for a workload without pods.
    type Answer = Result<Option<Key>, Miss>;

    fn answer(&self, view: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let cluster = &view.snapshot.cluster;
        let found = target::find(cluster, view.namespace.as_ref(), &self.0)
            .map(|target| target.pods.iter().min_by_key(|pod| !pod.is_waiting()).map(|pod| pod.key.clone()));
        let may_yet_come = !matches!(found, Ok(Some(_))) && cluster.coverage.is_loading();
        (!may_yet_come).then_some(found)
    }
}

#[derive(PartialEq)]
pub struct PodQuestion(pub Key);

/// One pod in full.
#[derive(Debug)]
pub struct Focus {
    pub diagnosis: Diagnosis,
    pub matrix: Option<Matrix>,
}

impl Question for PodQuestion {
    /// `None` if the pod is gone.
    type Answer = Option<Arc<Focus>>;

    const PACE: Pace = Pace::Fresh;

    fn answer(&self, view: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let cluster = &view.snapshot.cluster;
        let focus = cluster.pod(&self.0).map(|pod| Focus {
            diagnosis: Tracer::new(cluster, &view.profiles, view.snapshot.now()).diagnose(pod),
            matrix: can_judge_pod(cluster, pod).then(|| Matrix::of(cluster, &view.profiles, pod)),
        });
        Some(focus.map(Arc::new))
    }
}

#[derive(Clone, PartialEq)]
pub enum FixesQuestion {
    Pod(Key),
    /// For the pods that it lacks.
    Uncreated(WorkloadId),
}

impl Question for FixesQuestion {
    type Answer = Advice;
    const PACE: Pace = Pace::Slow;

    fn answer(&self, view: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let (cluster, now) = (&view.snapshot.cluster, view.snapshot.now());
        let mut tracer = Tracer::new(cluster, &view.profiles, now);
        let agenda = match self {
            Self::Pod(key) => cluster
                .pod(key)
                .map(|pod| tracer.diagnose(pod))
                .filter(Diagnosis::wants_advice)
                .map(|own| own.agenda(cluster, now)),
            Self::Uncreated(id) => {
                tracer.uncreated().iter().find(|entry| entry.workload == *id).map(|entry| entry.agenda(cluster, now))
            }
        };
        agenda.map_or_else(
            || Some(Advice::default()),
            |agenda| counsel::for_one(cluster, &view.profiles, &agenda, token).ok(),
        )
    }
}

#[derive(PartialEq)]
pub struct CapacityQuestion(pub Grouping);

impl Question for CapacityQuestion {
    type Answer = Capacity;

    fn answer(&self, view: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        Some(Capacity::of(&view.snapshot.cluster, &self.0))
    }
}

#[derive(PartialEq)]
pub struct RisksQuestion;

impl Question for RisksQuestion {
    type Answer = Risks;

    const PACE: Pace = Pace::Background;

    fn answer(&self, view: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let cluster = &view.snapshot.cluster;
        if !can_simulate(cluster) {
            return None;
        }
        let mut found = risks::find(cluster, &view.profiles, token).ok()?;
        if let Some(namespace) = &view.namespace {
            found.risks.retain(|risk| risk.threat.touches(namespace));
        }
        Some(found)
    }
}

#[derive(PartialEq)]
pub struct TriggersQuestion(pub WorkloadId);

impl Question for TriggersQuestion {
    type Answer = Vec<Trigger>;

    const PACE: Pace = Pace::Slow;

    fn answer(&self, view: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let ids = std::slice::from_ref(&self.0);
        blame::for_each(&view.snapshot.cluster, &view.profiles, ids, token).ok()?.remove(&self.0)
    }
}

/// The same for the rows at the top of a list, which no one is waiting for.
#[derive(PartialEq)]
pub struct BlameQuestion(pub Vec<WorkloadId>);

impl Question for BlameQuestion {
    type Answer = Blame;

    const PACE: Pace = Pace::Background;

    fn answer(&self, view: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        blame::for_each(&view.snapshot.cluster, &view.profiles, &self.0, token).ok()
    }
}
