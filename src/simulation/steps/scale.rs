//! Changing the number of replicas.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::find_controller;
use super::verb::{Form, Verb};
use crate::model::{ControllerType, WorkloadKind};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

/// The most pods that Kubernetes supports in one cluster.
const MAX_REPLICAS: usize = 150_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    pub target: Name,
    pub replicas: usize,
}

impl Verb for Scale {
    const FORMS: &[Form] = &[Form::new("scale WORKLOAD REPLICAS", "change the number of replicas")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let target = arguments.name()?;
        let word = arguments.word()?;
        let replicas = word.trim_start_matches("--replicas=").parse().ok().filter(|count| *count <= MAX_REPLICAS);
        let replicas = replicas.ok_or_else(|| StepError::malformed(word, "a number of replicas up to 150000"))?;
        Ok(Self { target, replicas })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.workloads();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let (controller, world) = find_controller(simulation, &self.target, WorkloadKind::scales)?;
        let count = self.replicas.try_into().ok();
        if controller.id.controller_type() == ControllerType::Job {
            controller.update(world, |job| job.spec.parallelism = count);
        } else {
            controller.update(world, |workload| workload.spec.replicas = count);
        }
        if controller.id.controller_type() != ControllerType::Deployment {
            controller.current.replicas = controller.workload.wanted(&controller.id.kind);
        }
        Ok(())
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scale {} {}", self.target, self.replicas)
    }
}
