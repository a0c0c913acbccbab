//! Cordoning nodes and evicting their pods.

use std::fmt;

use super::arguments::Arguments;
use super::cordon::Cordon;
use super::evict::evict_all;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::cluster::Cluster;
use crate::simulation::decision::{Action, EvictionDenial};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::pods::pods_on;
use crate::simulation::selection::Nodes;

#[derive(Clone, Debug, PartialEq)]
pub struct Drain(pub Nodes);

impl Verb for Drain {
    const FORMS: &[Form] = &[Form::new("drain NODES", "cordon nodes and evict their pods")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.nodes().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        offers.selection(typed);
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let names = self.0.find(simulation.cluster())?;
        let guests = |cluster: &Cluster| -> Vec<_> {
            names.iter().flat_map(|name| pods_on(cluster, name)).filter(|pod| !pod.is_tied_to_node()).cloned().collect()
        };
        Cordon { nodes: self.0.clone(), cordoned: true }.start(simulation)?;
        evict_all(simulation, guests(simulation.cluster()))?;
        // kubectl waits until each pod is gone, which on a node that is down none ever is.
        let mut left = guests(simulation.cluster());
        left.retain(|pod| simulation.cluster().is_stuck_terminating(pod));
        for pod in left {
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
