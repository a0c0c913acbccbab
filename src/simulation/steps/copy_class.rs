//! Creating a storage class like another.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::find_class;
use super::verb::{Form, Verb};
use crate::model::{Meta, Object, StorageClass, Text};
use crate::simulation::claims;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;

#[derive(Clone, Debug, PartialEq)]
pub struct CopyClass {
    pub from: Text,
    pub to: Text,
}

impl Verb for CopyClass {
    const FORMS: &[Form] = &[Form::new("copy-class CLASS NAME", "create a StorageClass like another")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { from: arguments.word()?.into(), to: arguments.word()?.into() })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.classes();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Self { from, to } = self;
        let world = &mut simulation.world;
        if find_class(world.cluster(), to).is_ok() {
            return Err(StepError::Inapplicable(format!("StorageClass {to} already exists")));
        }
        let metadata = Meta { name: to.clone(), ..Meta::default() };
        let class = StorageClass { metadata, ..StorageClass::clone(find_class(world.cluster(), from)?) };
        world.put(Object::StorageClass(Arc::new(class)));
        claims::resubmit(world, |claim| claim.class() == Some(to));
        Ok(())
    }
}

impl fmt::Display for CopyClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "copy-class {} {}", self.from, self.to)
    }
}
