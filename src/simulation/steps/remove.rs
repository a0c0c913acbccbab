//! Deleting a node.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::model::{Key, Kind, Text};
use crate::simulation::decision::RemovalCause;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::find_node;
use crate::simulation::pods::pods_on;

#[derive(Clone, Debug, PartialEq)]
pub struct Remove(pub Text);

impl Verb for Remove {
    const FORMS: &[Form] = &[Form::new("remove NODE", "delete a node")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.node().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.nodes();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        find_node(simulation.cluster(), &self.0)?;
        for pod in pods_on(simulation.cluster(), &self.0).cloned().collect_vec() {
            simulation.disrupt(&pod, &RemovalCause::NodeRemoved);
        }
        simulation.world.delete(Kind::Node, Key::global(&self.0));
        simulation.alert_daemon_sets(&self.0);
        Ok(())
    }
}

impl fmt::Display for Remove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "remove {}", self.0)
    }
}
