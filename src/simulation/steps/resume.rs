//! Letting a paused workload roll out again.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::{change_controllers, find_workload};
use super::verb::{Form, Verb};
use crate::model::ControllerType;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Resume(pub Name);

impl Verb for Resume {
    const FORMS: &[Form] = &[Form::new("resume WORKLOAD", "let a paused workload roll out again")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.workloads();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let id =
            find_workload(simulation.cluster(), &self.0, |kind| kind.controller_type() == ControllerType::Deployment)?;
        change_controllers(simulation, &id, None, |world, controller| {
            if !controller.workload.spec.paused {
                return Err(StepError::Inapplicable(format!("{id} is not paused")));
            }
            controller.update(world, |workload| workload.spec.paused = false);
            Ok(())
        })
    }
}

impl fmt::Display for Resume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "resume {}", self.0)
    }
}
