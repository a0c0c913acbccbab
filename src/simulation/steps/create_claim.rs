//! Creating a claim.

use std::fmt;

use super::arguments::Arguments;
use super::grammar::quantity;
use super::offers::Offers;
use super::target::find_class;
use super::verb::{Form, Verb};
use crate::model::{AccessMode, PvcSpec, Quantity, Text};
use crate::simulation::claims;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct CreateClaim {
    pub name: Name,
    pub size: Quantity,
    /// `None` for the default one.
    pub class: Option<Text>,
}

impl Verb for CreateClaim {
    const FORMS: &[Form] = &[Form::new("create pvc/NAME SIZE [CLASS]", "create a PVC")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self {
            name: arguments.name()?,
            size: quantity(arguments.word()?)?,
            class: arguments.optional().map(Text::new),
        })
    }

    fn complete(_: &[&str], _: &mut Offers<'_>) {}

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Self { name, size, class } = self;
        let world = &mut simulation.world;
        let key = name.new_key();
        if !name.is_claim() {
            return Err(StepError::malformed(&name.to_string(), "a PVC, such as pvc/data"));
        }
        if world.cluster().objects().pvcs.get(&key).is_some() {
            return Err(StepError::Inapplicable(format!("PVC {key} already exists")));
        }
        let mut spec = PvcSpec { access_modes: vec![AccessMode::ReadWriteOnce], ..PvcSpec::default() };
        spec.resources.requests = [("storage".into(), *size)].into_iter().collect();
        if let Some(class) = class {
            find_class(world.cluster(), class)?;
            spec.storage_class_name = Some(class.clone());
        }
        claims::ensure(world, &key, &spec, None).map_err(StepError::Refused)
    }
}

impl fmt::Display for CreateClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "create {} {}", self.name, self.size)?;
        self.class.iter().try_for_each(|class| write!(f, " {class}"))
    }
}
