//! Changing what a node offers.

use std::fmt;

use super::arguments::Arguments;
use super::grammar::amount;
use super::offers::Offers;
use super::target::change_nodes;
use super::verb::{Form, Verb};
use crate::model::{Quantity, Text};
use crate::simulation::driver::Simulation;
use crate::simulation::edit::Amount;
use crate::simulation::error::StepError;
use crate::simulation::selection::Nodes;

#[derive(Clone, Debug, PartialEq)]
pub struct Allocatable {
    pub nodes: Nodes,
    pub resource: Text,
    pub quantity: Quantity,
}

impl Verb for Allocatable {
    const FORMS: &[Form] = &[Form::new("allocatable NODES RESOURCE=AMOUNT", "change what nodes offer")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let nodes = arguments.nodes_before(1)?;
        let Amount { resource, quantity, .. } = amount(arguments.word()?)?;
        Ok(Self { nodes, resource, quantity })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if !offers.selection(typed) && matches!(typed, [_, _] | [_, "pool" | "-l", _]) {
            offers.resources();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        change_nodes(&mut simulation.world, &self.nodes, |node| {
            node.status.allocatable = node.status.allocatable.with(self.resource.clone(), self.quantity);
            Ok(())
        })
    }
}

impl fmt::Display for Allocatable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "allocatable {} {}={}", self.nodes, self.resource, self.quantity)
    }
}
