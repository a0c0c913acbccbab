//! Deleting a pod or a claim, whatever a budget says.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::simulation::claims;
use crate::simulation::decision::RemovalCause;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;
use crate::simulation::world::World;

#[derive(Clone, Debug, PartialEq)]
pub struct Delete(pub Name);

impl Verb for Delete {
    const FORMS: &[Form] = &[Form::new("delete POD|pvc/NAME", "delete a pod or a PVC")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        arguments.name().map(Self)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.pods();
            offers.claims();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        if self.0.is_claim() {
            return delete_claim(&mut simulation.world, &self.0);
        }
        let pod = self.0.find_pod(simulation.cluster())?;
        simulation.disrupt(&pod, &RemovalCause::Deleted);
        Ok(())
    }
}

impl fmt::Display for Delete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "delete {}", self.0)
    }
}

fn delete_claim(world: &mut World, name: &Name) -> Result<(), StepError> {
    let claim = name.find_claim(world.cluster())?;
    let key = claim.metadata.key();
    if let Some(user) = world.cluster().users_of(&key).first() {
        return Err(StepError::Inapplicable(format!("PVC {key} can't go while pod {} uses it", user.name())));
    }
    claims::delete(world, &claim);
    Ok(())
}
