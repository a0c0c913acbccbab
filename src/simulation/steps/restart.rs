//! A rolling restart.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::{change_controllers, find_workload};
use super::verb::{Form, Verb};
use crate::model::{RESTARTED_ANNOTATION, WorkloadKind};
use crate::simulation::controllers::revise;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Restart(pub Name);

impl Verb for Restart {
    const FORMS: &[Form] = &[Form::new("restart WORKLOAD", "start a rolling restart")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.workloads();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let id = find_workload(simulation.cluster(), &self.0, WorkloadKind::rolls)?;
        change_controllers(simulation, &id, self.0.role(), |world, controller| {
            if controller.workload.spec.paused {
                return Err(StepError::Inapplicable(format!(
                    "{id} is paused, and kubectl restarts no paused workload"
                )));
            }
            let mut template = controller.workload.spec.template.clone();
            template.metadata.annotations.set(RESTARTED_ANNOTATION, world.next_serial().to_string());
            revise(world, controller, template, controller.model().clone());
            Ok(())
        })
    }
}

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "restart {}", self.0)
    }
}
