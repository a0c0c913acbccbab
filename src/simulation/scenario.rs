//! A list of steps with the state after each, so that undo is exact and costs nothing.

use std::sync::Arc;

use super::cancel::{CancelToken, Cancelled};
use super::decision::{Decision, Detail};
use super::driver::Simulation;
use super::error::StepError;
use super::journal::Journal;
use super::steps::Step;
use super::summary::Summary;
use crate::cluster::Cluster;
use crate::engine::Profiles;

/// A clone is cheap: push a step to one on a worker, and keep showing the other meanwhile.
#[derive(Clone, Debug)]
pub struct Scenario {
    start: Arc<State>,
    taken: Vec<(Step, Arc<State>)>,
    undone: Vec<(Step, Arc<State>)>,
}

#[derive(Debug)]
struct State {
    simulation: Simulation,
    cluster: Arc<Cluster>,
    journal: Journal,
    /// A line for each decision. A search of 100,000 is quick only if it needn't visit their pods.
    names: String,
    /// Against the start of the scenario.
    summary: Summary,
}

impl Scenario {
    /// Tries each waiting pod once, to know which are stuck to begin with.
    pub fn new(cluster: Arc<Cluster>, profiles: &Profiles, token: &CancelToken) -> Result<Self, Cancelled> {
        let mut simulation = Simulation::new(&cluster, profiles, token);
        simulation.admit_waiting(cluster.waiting_pods())?;
        let summary = Summary::new(&simulation, &simulation, &[]);
        let start = Arc::new(State { simulation, cluster, journal: Journal::default(), names: String::new(), summary });
        Ok(Self { start, taken: Vec::new(), undone: Vec::new() })
    }

    /// Takes a step and runs until nothing more happens. On an error the scenario stays as it was.
    pub fn push(&mut self, step: Step, token: &CancelToken) -> Result<(), StepError> {
        let mut simulation = self.last().simulation.clone();
        simulation.report_to(token);
        let journal = step.take(&mut simulation)?;
        let journals = self.states().map(|state| &state.journal).chain([&journal]).collect::<Vec<_>>();
        let summary = Summary::new(&self.start.simulation, &simulation, &journals);
        let cluster = Arc::new(simulation.cluster().clone());
        let names = journal.decisions.iter().flat_map(|decision| {
            [
                decision.pod.namespace().as_str(),
                "/",
                decision.pod.name(),
                " ",
                decision.node().map_or("", |node| node),
                "\n",
            ]
        });
        let names = names.collect();
        self.taken.push((step, Arc::new(State { simulation, cluster, journal, names, summary })));
        self.undone.clear();
        Ok(())
    }

    /// The same steps on other data. Those that no longer apply are left out, and returned with the reason.
    pub fn replay(
        &self,
        cluster: Arc<Cluster>,
        token: &CancelToken,
    ) -> Result<(Self, Vec<(Step, StepError)>), Cancelled> {
        let mut scenario = Self::new(cluster, self.start.simulation.profiles(), token)?;
        let mut dropped = Vec::new();
        for step in self.steps() {
            match scenario.push(step.clone(), token) {
                Ok(()) => {}
                Err(StepError::Cancelled(cancelled)) => return Err(cancelled),
                Err(error) => dropped.push((step.clone(), error)),
            }
        }
        Ok((scenario, dropped))
    }

    /// Returns whether there was a step to undo.
    pub fn undo(&mut self) -> bool {
        self.taken.pop().map(|last| self.undone.push(last)).is_some()
    }

    pub fn redo(&mut self) -> bool {
        self.undone.pop().map(|last| self.taken.push(last)).is_some()
    }

    /// Undoes every step, so that redo can still bring them back.
    pub fn reset(&mut self) {
        while self.undo() {}
    }

    pub fn steps(&self) -> impl ExactSizeIterator<Item = &Step> {
        self.taken.iter().map(|(step, _)| step)
    }

    /// The cluster after the last step.
    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.last().cluster
    }

    /// The profiles after the last step, which `scoring` may have changed.
    pub fn profiles(&self) -> &Profiles {
        self.last().simulation.profiles()
    }

    pub fn summary(&self) -> &Summary {
        &self.last().summary
    }

    /// The decisions of each step, in order. Positions count through all of them.
    pub fn decisions(&self) -> impl Iterator<Item = (&Step, &[Decision])> {
        self.taken.iter().map(|(step, state)| (step, state.journal.decisions.as_slice()))
    }

    /// Each decision with the names of its pod and its node, as one text.
    pub fn named_decisions(&self) -> impl Iterator<Item = (&Decision, &str)> {
        self.states().flat_map(|state| state.journal.decisions.iter().zip(state.names.lines()))
    }

    pub fn decision_count(&self) -> usize {
        self.states().map(|state| state.journal.decisions.len()).sum()
    }

    /// With the position of its step.
    pub fn decision(&self, mut position: usize) -> Option<(usize, &Decision)> {
        for (index, state) in self.states().enumerate() {
            match state.journal.decisions.get(position) {
                Some(decision) => return Some((index, decision)),
                None => position -= state.journal.decisions.len(),
            }
        }
        None
    }

    /// Worked out anew on each call, which on a large cluster is a job for a worker.
    pub fn detail(&self, position: usize) -> Option<Detail> {
        let (index, decision) = self.decision(position).filter(|(_, decision)| decision.is_scheduling())?;
        let State { journal, simulation, .. } = &*self.taken[index].1;
        let before = journal.cluster_before(decision);
        Some(Detail::new(before.as_ref().unwrap_or(simulation.cluster()), simulation.profiles(), &decision.pod))
    }

    fn states(&self) -> impl Iterator<Item = &State> {
        self.taken.iter().map(|(_, state)| &**state)
    }

    fn last(&self) -> &State {
        self.taken.last().map_or(&self.start, |(_, state)| state)
    }
}
