//! The what-if scenario, which outlives the pane that shows it.

use std::sync::Arc;

use crate::cluster::Cluster;
use crate::model::Time;
use crate::runtime::{Query, Shared, SimulationRequest, View};
use crate::simulation::{CancelToken, Scenario, Step};

#[derive(Default)]
pub struct WhatIfState {
    pub scenario: Option<Arc<Scenario>>,
    /// The real cluster that the scenario started from, and when that was.
    pub base: Option<(Arc<Cluster>, Time)>,
    pub running: Option<Shared<SimulationRequest>>,
    /// Whether the other panes show the simulated cluster.
    pub mirrored: bool,
}

impl WhatIfState {
    /// The scenario, if it has any steps.
    pub fn active(&self) -> Option<&Arc<Scenario>> {
        self.scenario.as_ref().filter(|scenario| scenario.steps().len() > 0)
    }

    pub fn query(&self) -> Option<Query> {
        self.running.clone().map(Query::new)
    }

    /// A first step starts from the cluster as it is now; later ones go on from where the scenario stands.
    pub fn add(&mut self, steps: Vec<Step>, real: &View) {
        let scenario = self.active().cloned();
        self.request(scenario.is_none().then(|| real.clone()), scenario, steps);
    }

    /// In place of the scenario so far.
    pub fn start(&mut self, steps: Vec<Step>, real: &View) {
        self.request(Some(real.clone()), None, steps);
    }

    pub fn replay(&mut self, real: &View) {
        self.request(Some(real.clone()), self.active().cloned(), Vec::new());
    }

    fn request(&mut self, afresh: Option<View>, scenario: Option<Arc<Scenario>>, steps: Vec<Step>) {
        self.running =
            Some(Shared(Arc::new(SimulationRequest { scenario, afresh, steps, token: CancelToken::default() })));
    }

    pub fn finish(&mut self, request: &SimulationRequest, scenario: Arc<Scenario>) {
        if let Some(view) = &request.afresh {
            self.base = Some((view.snapshot.cluster.clone(), view.snapshot.now()));
        }
        self.scenario = Some(scenario);
    }

    /// Undo, redo or reset. `change` says whether there was anything to do.
    pub fn edit(&mut self, change: impl FnOnce(&mut Scenario) -> bool) -> bool {
        self.running = None;
        self.scenario.as_mut().is_some_and(|scenario| {
            // A new `Arc`, since panes and workers tell scenarios apart by identity.
            let mut edited = Scenario::clone(scenario);
            let changed = change(&mut edited);
            *scenario = Arc::new(edited);
            changed
        })
    }
}
