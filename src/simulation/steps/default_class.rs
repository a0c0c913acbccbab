//! Marking a storage class as the default.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::find_class;
use super::verb::{Form, Verb};
use crate::model::{DEFAULT_CLASS_ANNOTATION, Object, StorageClass, Text};
use crate::simulation::claims;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;

#[derive(Clone, Debug, PartialEq)]
pub struct DefaultClass(pub Text);

impl Verb for DefaultClass {
    const FORMS: &[Form] = &[Form::new("default-class CLASS", "mark a StorageClass as the default")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self(arguments.word()?.into()))
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.classes();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let world = &mut simulation.world;
        let mut class = StorageClass::clone(find_class(world.cluster(), &self.0)?);
        class.metadata.annotations.set(DEFAULT_CLASS_ANNOTATION, "true");
        world.put(Object::StorageClass(Arc::new(class)));
        claims::resubmit(world, |claim| claim.spec.storage_class_name.is_none());
        Ok(())
    }
}

impl fmt::Display for DefaultClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "default-class {}", self.0)
    }
}
