//! Counting how many more replicas fit, which changes nothing.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::addons::has_autoscaler;
use crate::model::ControllerType;
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::headroom::headroom;
use crate::simulation::names::Name;

/// Where counting the replicas that fit stops.
const MAX_COUNTED: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Fit(pub Name);

impl Verb for Fit {
    const FORMS: &[Form] = &[Form::new("fit WORKLOAD", "count how many more replicas fit")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.workloads();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let id = self.0.find(simulation.cluster())?;
        let replica = simulation.next_replica(&id).filter(|_| id.controller_type() != ControllerType::DaemonSet);
        let replica =
            replica.ok_or_else(|| StepError::Inapplicable(format!("{id} has no number of replicas to raise")))?;
        let note = headroom(simulation, &id, &replica, MAX_COUNTED)?;
        simulation.world.note(note);
        if has_autoscaler(simulation.cluster()) {
            simulation.world.note(Note::WithoutNewNodes);
        }
        Ok(())
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fit {}", self.0)
    }
}
