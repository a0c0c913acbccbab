//! Ending a job, which gives back its quota and its room.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::model::ControllerType;
use crate::simulation::admitters;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Finish(pub Name);

impl Verb for Finish {
    const FORMS: &[Form] = &[Form::new("finish JOB", "end a job, or withdraw one that waits")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.jobs(true);
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Simulation { world, controllers, .. } = simulation;
        let (job, group) = match self.0.find_group(world.cluster())? {
            Some(own) => (own.job, Some(own.object)),
            None => (self.0.find(world.cluster())?, None),
        };
        if job.kind.rolls() || matches!(job.controller_type(), ControllerType::CronJob) {
            return Err(StepError::Inapplicable(format!("{job} is a {}, which never finishes", job.kind)));
        }
        admitters::finish(world, controllers, &job, group.as_ref());
        Ok(())
    }
}

impl fmt::Display for Finish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "finish {}", self.0)
    }
}
