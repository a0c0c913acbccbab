//! Giving an unbound claim a storage class.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::find_class;
use super::verb::{Form, Verb};
use crate::model::{Annotations, Pvc, Text};
use crate::simulation::claims;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct ClaimClass {
    pub name: Name,
    pub class: Text,
}

impl Verb for ClaimClass {
    const FORMS: &[Form] = &[Form::new("class pvc/NAME CLASS", "give an unbound PVC a StorageClass")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { name: arguments.name()?, class: arguments.word()?.into() })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.claims(),
            [_, _] => offers.classes(),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Self { name, class } = self;
        let world = &mut simulation.world;
        find_class(world.cluster(), class)?;
        let mut claim = Pvc::clone(&*name.find_claim(world.cluster())?);
        if claim.is_bound() {
            return Err(StepError::Inapplicable(format!(
                "PVC {} is bound, so its StorageClass is fixed",
                claim.metadata.key()
            )));
        }
        claim.spec.storage_class_name = Some(class.clone());
        claim.metadata.annotations = Annotations::default();
        claims::submit(world, claim);
        Ok(())
    }
}

impl fmt::Display for ClaimClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "class {} {}", self.name, self.class)
    }
}
