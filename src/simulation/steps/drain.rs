//! Cordoning a node and evicting its pods.

use std::fmt;

use super::arguments::Arguments;
use super::cordon::Cordon;
use super::evict::evict_all;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::model::Text;
use crate::simulation::decision::{Action, EvictionDenial};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::pods::pods_on;

#[derive(Clone, Debug, PartialEq)]
pub struct Drain(pub Text);

impl Verb for Drain {
    const FORMS: &[Form] = &[Form::new("drain NODE", "cordon a node and evict its pods")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.node().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.nodes();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        Cordon { node: self.0.clone(), cordoned: true }.start(simulation)?;
        let pods = pods_on(simulation.cluster(), &self.0).filter(|pod| !pod.is_tied_to_node()).cloned().collect();
        evict_all(simulation, pods)?;
        // kubectl waits until each pod is gone, which on a node that is down none ever is.
        let cluster = simulation.cluster();
        let left = pods_on(cluster, &self.0).filter(|pod| !pod.is_tied_to_node() && cluster.is_stuck_terminating(pod));
        for pod in left.cloned().collect::<Vec<_>>() {
            simulation.world.decide(&pod, Action::Blocked(EvictionDenial::NodeDown));
        }
        Ok(())
    }
}

impl fmt::Display for Drain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "drain {}", self.0)
    }
}
