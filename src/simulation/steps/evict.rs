//! Evicting a pod, which honours disruption budgets.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::model::Pod;
use crate::simulation::budgets::eviction_denial;
use crate::simulation::cancel::Cancelled;
use crate::simulation::decision::{Action, RemovalCause};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Evict(pub Name);

impl Verb for Evict {
    const FORMS: &[Form] = &[Form::new("evict POD", "evict a pod, if its PDB allows")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.pods();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let pod = self.0.find_pod(simulation.cluster())?;
        Ok(evict_all(simulation, vec![pod])?)
    }
}

impl fmt::Display for Evict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "evict {}", self.0)
    }
}

/// Keeps trying, as kubectl does: a budget allows the next eviction once the last replacement is ready.
pub fn evict_all(simulation: &mut Simulation, mut pods: Vec<Arc<Pod>>) -> Result<(), Cancelled> {
    loop {
        let tried = pods.len();
        let mut denied = Vec::new();
        for pod in pods {
            match eviction_denial(simulation.cluster(), &pod) {
                _ if !simulation.world.holds(&pod) => {}
                None => simulation.disrupt(&pod, &RemovalCause::Evicted),
                Some(denial) => denied.push((pod, denial)),
            }
        }
        let decided = simulation.world.journal.decisions.len();
        simulation.settle()?;
        if denied.len() == tried && simulation.world.journal.decisions.len() == decided {
            for (pod, denial) in denied {
                simulation.world.decide(&pod, Action::Blocked(denial));
            }
            return Ok(());
        }
        pods = denied.into_iter().map(|(pod, _)| pod).collect();
    }
}
