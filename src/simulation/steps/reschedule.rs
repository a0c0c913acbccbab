//! Sending pods back to the queue.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;
use crate::simulation::pods::{self, is_live, live_pods};

/// A pod, a workload or, without a name, every pod that can move.
#[derive(Clone, Debug, PartialEq)]
pub struct Reschedule(pub Option<Name>);

impl Verb for Reschedule {
    const FORMS: &[Form] = &[Form::new("reschedule POD|WORKLOAD|all", "send pods back to the queue")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        if arguments.skip_if("all") { Ok(Self(None)) } else { arguments.name().map(Some).map(Self) }
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.add(["all"]);
            offers.targets();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let world = &mut simulation.world;
        let pods = match &self.0 {
            Some(name) => live_pods(world.cluster(), &name.find(world.cluster())?),
            None => world
                .cluster()
                .objects()
                .pods
                .iter()
                .filter(|pod| is_live(pod) && !pod.is_tied_to_node())
                .cloned()
                .collect(),
        };
        for pod in pods {
            world.token.check()?;
            pods::requeue(world, &pod, pod.unplaced());
        }
        Ok(())
    }
}

impl fmt::Display for Reschedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(name) => write!(f, "reschedule {name}"),
            None => f.write_str("reschedule all"),
        }
    }
}
