//! Deleting those of a workload's pods that have no node.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::simulation::decision::RemovalCause;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;
use crate::simulation::pods::live_pods;

#[derive(Clone, Debug, PartialEq)]
pub struct Retry(pub Name);

impl Verb for Retry {
    const FORMS: &[Form] = &[Form::new("retry WORKLOAD", "delete its pods that have no node")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.workloads();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let pods = live_pods(simulation.cluster(), &self.0.find(simulation.cluster())?);
        for pod in pods.iter().filter(|pod| pod.node.is_none()) {
            simulation.disrupt(pod, &RemovalCause::Deleted);
        }
        Ok(())
    }
}

impl fmt::Display for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "retry {}", self.0)
    }
}
