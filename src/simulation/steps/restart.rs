//! A rolling restart.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::find_controller;
use super::verb::{Form, Verb};
use crate::model::WorkloadKind;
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
        let (controller, world) = find_controller(simulation, &self.0, WorkloadKind::rolls)?;
        controller.update(world, |_| {});
        revise(world, controller, controller.current.model.clone());
        Ok(())
    }
}

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "restart {}", self.0)
    }
}
