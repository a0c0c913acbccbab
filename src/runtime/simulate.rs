//! Running what-if steps for the dashboard.

use std::sync::Arc;

use super::manifests::read_manifests_into;
use super::query::{Pace, Question, Shared};
use super::view::{Memory, View};
use crate::simulation::{CancelToken, Scenario, Step, StepError};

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

pub struct Simulated {
    pub scenario: Arc<Scenario>,
    /// Why a replay had to leave out each step that it did.
    pub dropped: Vec<String>,
}

impl Question for Shared<SimulationRequest> {
    type Answer = Result<Simulated, String>;

    const PACE: Pace = Pace::Once;

    fn answer(&self, _: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        Some(self.0.run(token))
    }

    fn token(&self) -> CancelToken {
        self.0.token.clone()
    }
}

impl SimulationRequest {
    fn run(&self, token: &CancelToken) -> Result<Simulated, String> {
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
        Ok(Simulated { scenario: Arc::new(scenario), dropped: dropped.into_iter().map(describe).collect() })
    }
}
