//! Changing what a node offers.

use std::fmt;

use super::arguments::Arguments;
use super::grammar::amount;
use super::offers::Offers;
use super::target::change_node;
use super::verb::{Form, Verb};
use crate::model::{Quantity, Text};
use crate::simulation::driver::Simulation;
use crate::simulation::edit::Amount;
use crate::simulation::error::StepError;

#[derive(Clone, Debug, PartialEq)]
pub struct Allocatable {
    pub node: Text,
    pub resource: Text,
    pub quantity: Quantity,
}

impl Verb for Allocatable {
    const FORMS: &[Form] = &[Form::new("allocatable NODE RESOURCE=AMOUNT", "change what a node offers")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let node = arguments.node()?;
        let Amount { resource, quantity, .. } = amount(arguments.word()?)?;
        Ok(Self { node, resource, quantity })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.nodes(),
            [_, _] => offers.resources(),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        change_node(&mut simulation.world, &self.node, |node| {
            node.status.allocatable = node.status.allocatable.with(self.resource.clone(), self.quantity);
            Ok(())
        })
    }
}

impl fmt::Display for Allocatable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "allocatable {} {}={}", self.node, self.resource, self.quantity)
    }
}
