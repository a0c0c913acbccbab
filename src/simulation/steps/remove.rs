//! Deleting nodes.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::model::{Key, Kind};
use crate::simulation::decision::RemovalCause;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::pods::pods_on;
use crate::simulation::selection::Nodes;

#[derive(Clone, Debug, PartialEq)]
pub struct Remove(pub Nodes);

impl Verb for Remove {
    const FORMS: &[Form] = &[Form::new("remove NODES", "delete nodes")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.nodes().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        offers.selection(typed);
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        for name in self.0.find(simulation.cluster())? {
            for pod in pods_on(simulation.cluster(), &name).cloned().collect_vec() {
                simulation.disrupt(&pod, &RemovalCause::NodeRemoved);
            }
            simulation.world.delete(Kind::Node, Key::global(&name));
            simulation.alert_daemon_sets(&name);
        }
        Ok(())
    }
}

impl fmt::Display for Remove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "remove {}", self.0)
    }
}
