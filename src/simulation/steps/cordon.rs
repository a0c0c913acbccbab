//! Marking a node unschedulable, or schedulable again.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::change_node;
use super::verb::{Form, Verb};
use crate::model::{CORDON_TAINT, Taint, Text};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;

#[derive(Clone, Debug, PartialEq)]
pub struct Cordon {
    pub node: Text,
    pub cordoned: bool,
}

impl Verb for Cordon {
    const FORMS: &[Form] =
        &[Form::new("cordon NODE", "mark a node unschedulable"), Form::new("uncordon NODE", "mark a node schedulable")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { node: arguments.node()?, cordoned: arguments.verb == "cordon" })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            ["cordon"] => offers.nodes(),
            ["uncordon"] => {
                let cordoned = offers.cluster.objects().nodes.iter().filter(|node| node.spec.unschedulable);
                offers.add(cordoned.map(|node| node.name().as_str()));
            }
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        change_node(&mut simulation.world, &self.node, |node| {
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
        write!(f, "{} {}", if self.cordoned { "cordon" } else { "uncordon" }, self.node)
    }
}
