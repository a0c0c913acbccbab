//! Freeing an unbound claim from the node that the scheduler once chose for it.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::model::{Object, SELECTED_NODE_ANNOTATION};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Unpin(pub Name);

impl Verb for Unpin {
    const FORMS: &[Form] = &[Form::new("unpin pvc/NAME", "take the selected node off an unbound PVC")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.claims();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let mut claim = self.0.find_claim(simulation.cluster())?;
        if claim.is_bound() || claim.selected_node().is_none() {
            return Err(StepError::Inapplicable(format!("PVC {} waits for no particular node", claim.metadata.key())));
        }
        Arc::make_mut(&mut claim).metadata.annotations.remove(SELECTED_NODE_ANNOTATION);
        simulation.world.put(Object::Pvc(claim));
        Ok(())
    }
}

impl fmt::Display for Unpin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unpin {}", self.0)
    }
}
