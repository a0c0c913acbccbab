//! Marking a node unschedulable, or schedulable again.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::change_nodes;
use super::verb::{Form, Verb};
use crate::model::{CORDON_TAINT, Taint};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::selection::Nodes;

#[derive(Clone, Debug, PartialEq)]
pub struct Cordon {
    pub nodes: Nodes,
    pub cordoned: bool,
}

impl Verb for Cordon {
    const FORMS: &[Form] =
        &[Form::new("cordon NODES", "mark nodes unschedulable"), Form::new("uncordon NODES", "mark nodes schedulable")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { nodes: arguments.nodes()?, cordoned: arguments.verb == "cordon" })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            ["uncordon"] => {
                let cordoned = offers.cluster.objects().nodes.iter().filter(|node| node.spec.unschedulable);
                offers.add(cordoned.map(|node| node.name().as_str()));
            }
            _ => drop(offers.selection(typed)),
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        change_nodes(&mut simulation.world, &self.nodes, |node| {
            node.spec.unschedulable = self.cordoned;
            node.spec.taints.retain(|taint| taint.key != CORDON_TAINT);
            if self.cordoned {
                node.spec.taints.push(Taint::CORDON);
            }
            Ok(())
        })
    }
}

impl fmt::Display for Cordon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.cordoned { "cordon" } else { "uncordon" }, self.nodes)
    }
}
