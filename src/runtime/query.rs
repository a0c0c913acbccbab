//! What the dashboard can ask, and what it gets back.

use std::sync::Arc;

use super::manifests::read_manifests_into;
use super::snapshot::Snapshot;
use crate::diagnosis::{self, Diagnosis, VerdictCache};
use crate::engine::{Profiles, can_judge_pod};
use crate::fixes::Advice;
use crate::model::{Key, Pod, Text};
use crate::simulation::{CancelToken, Detail, Scenario, Step, StepError, can_simulate};
use crate::views::capacity::{Capacity, Grouping};
use crate::views::matrix::Matrix;
use crate::views::overview::{self, Waiting};
use crate::views::risks::{self, Risks};
use crate::views::spread::Spread;
use crate::views::taints::TaintMatrix;
use crate::views::target::{self, Miss};

/// What queries are asked of.
#[derive(Clone, Debug)]
pub struct View {
    pub snapshot: Snapshot,
    pub profiles: Arc<Profiles>,
    pub namespace: Option<Text>,
    /// Changes whenever earlier answers would be about something else: another context, namespace or simulation.
    pub epoch: u64,
}

/// What a worker keeps from one answer to the next.
#[derive(Default)]
pub struct Memory {
    last: Option<View>,
    cache: VerdictCache,
}

impl Memory {
    fn cache(&mut self, view: &View) -> &mut VerdictCache {
        let cluster = &view.snapshot.cluster;
        if let Some(last) = self.last.replace(view.clone()) {
            let before = &last.snapshot.cluster;
            if last.epoch != view.epoch
                || before.features() != cluster.features()
                || before.coverage.gaps().ne(cluster.coverage.gaps())
            {
                self.cache = VerdictCache::default();
            } else if !Arc::ptr_eq(before, cluster) {
                self.cache.next_round();
            }
        }
        &mut self.cache
    }

    /// Whether the same query on the same view would get a better answer.
    pub(super) fn is_behind(&self) -> bool {
        self.cache.is_behind()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// Whether a pod counts as stuck depends on the time too, so a new `beat` asks again of the same cluster.
    Overview {
        beat: i64,
    },
    /// The pod that stands for what the user has named.
    Find(String),
    Pod(Key),
    Fixes(Key),
    Capacity(Grouping),
    Taints,
    Spread(Grouping),
    Risks,
    Simulate(Shared<SimulationRequest>),
    Decision(Shared<Scenario>, usize),
}

/// Compared by identity.
#[derive(Debug)]
pub struct Shared<T>(pub Arc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Steps to add to a scenario.
#[derive(Debug)]
pub struct SimulationRequest {
    pub scenario: Option<Arc<Scenario>>,
    /// The real cluster, on which to start the scenario or to replay it first.
    pub afresh: Option<View>,
    pub steps: Vec<Step>,
    /// Shows its progress.
    pub token: CancelToken,
}

/// One pod in full.
#[derive(Debug)]
pub struct Focus {
    pub diagnosis: Diagnosis,
    pub matrix: Option<Matrix>,
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// `partial` while the cluster is still loading.
    Overview {
        waiting: Arc<Vec<Waiting>>,
        partial: bool,
    },
    /// `None` for a workload without pods.
    Found(Result<Option<Key>, Miss>),
    /// `None` if the pod is gone.
    Pod(Key, Option<Arc<Focus>>),
    Fixes(Key, Arc<Advice>),
    Risks(Arc<Risks>),
    Capacity(Arc<Capacity>),
    Taints(Arc<TaintMatrix>),
    Spread(Arc<Spread>),
    /// With the steps that a replay had to leave out, or else why the order failed.
    Simulated(Shared<SimulationRequest>, Result<(Arc<Scenario>, Vec<String>), String>),
    Decision(Shared<Scenario>, usize, Option<Arc<Detail>>),
}

impl Query {
    /// Whether a newer snapshot calls for a new answer.
    pub(super) fn follows_cluster(&self) -> bool {
        !matches!(self, Self::Simulate(_) | Self::Decision(..))
    }

    pub fn token(&self) -> CancelToken {
        if let Self::Simulate(order) = self { order.0.token.clone() } else { CancelToken::default() }
    }

    /// `None` if it was cancelled.
    pub fn answer(&self, view: &View, token: &CancelToken, memory: &mut Memory) -> Option<Answer> {
        let (cluster, profiles, namespace) = (&view.snapshot.cluster, &*view.profiles, view.namespace.as_ref());
        let now = view.snapshot.now();
        let answer = match self {
            Self::Overview { .. } => Answer::Overview {
                waiting: Arc::new(overview::waiting_again(cluster, profiles, namespace, now, memory.cache(view))),
                partial: cluster.coverage.is_loading(),
            },
            Self::Find(name) => {
                match target::find(cluster, namespace, name) {
                    // It may be yet to come.
                    Err(_) if cluster.coverage.is_loading() => return None,
                    Ok(target) if target.pods.is_empty() && cluster.coverage.is_loading() => return None,
                    found => Answer::Found(found.map(|target| {
                        target.pods.iter().min_by_key(|pod| !pod.is_waiting()).map(|pod| pod.key.clone())
                    })),
                }
            }
            Self::Pod(key) => {
                let focus = |pod: &Arc<Pod>| Focus {
                    diagnosis: Diagnosis::of(cluster, profiles, pod, now),
                    matrix: can_judge_pod(cluster, pod).then(|| Matrix::of(cluster, profiles, pod)),
                };
                Answer::Pod(key.clone(), cluster.pod(key).map(focus).map(Arc::new))
            }
            Self::Fixes(key) => {
                let advice =
                    cluster.pod(key).map(|pod| diagnosis::advise(cluster, profiles, pod, token)).transpose().ok()?;
                Answer::Fixes(key.clone(), Arc::new(advice.unwrap_or_default()))
            }
            Self::Risks if !can_simulate(cluster) => return None,
            Self::Risks => {
                let mut found = risks::find(cluster, profiles, token).ok()?;
                found.risks.retain(|risk| namespace.is_none_or(|namespace| risk.threat.touches(namespace)));
                Answer::Risks(Arc::new(found))
            }
            Self::Capacity(grouping) => Answer::Capacity(Arc::new(Capacity::of(cluster, grouping))),
            Self::Taints => Answer::Taints(Arc::new(TaintMatrix::of(cluster, namespace))),
            Self::Spread(by) => Answer::Spread(Arc::new(Spread::of(cluster, profiles, namespace, by))),
            Self::Simulate(order) => Answer::Simulated(order.clone(), order.0.run(token)),
            Self::Decision(scenario, position) => {
                Answer::Decision(scenario.clone(), *position, scenario.0.detail(*position).map(Arc::new))
            }
        };
        token.check().ok().map(|()| answer)
    }
}

impl SimulationRequest {
    fn run(&self, token: &CancelToken) -> Result<(Arc<Scenario>, Vec<String>), String> {
        let started = match (&self.scenario, &self.afresh) {
            (Some(scenario), Some(view)) => scenario.replay(view.snapshot.cluster.clone(), token),
            (None, Some(view)) => {
                Scenario::new(view.snapshot.cluster.clone(), &view.profiles, token).map(|new| (new, Vec::new()))
            }
            (Some(scenario), None) => Ok((Scenario::clone(scenario), Vec::new())),
            (None, None) => return Err("there is no scenario to add to".to_owned()),
        };
        let (mut scenario, dropped) = started.map_err(|cancelled| cancelled.to_string())?;
        for mut step in self.steps.iter().cloned() {
            read_manifests_into(&mut step).map_err(|error| error.to_string())?;
            scenario.push(step, token).map_err(|error| error.to_string())?;
        }
        let describe = |(step, why): (Step, StepError)| format!("'{step}' no longer applies: {why}");
        Ok((Arc::new(scenario), dropped.into_iter().map(describe).collect()))
    }
}
