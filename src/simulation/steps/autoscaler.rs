//! Turning the node autoscaler off or on.

use std::fmt;

use super::arguments::Arguments;
use super::grammar::choice;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SetAutoscaler {
    On,
    Off,
}

impl Verb for SetAutoscaler {
    const FORMS: &[Form] = &[Form::new("autoscaler off|on", "stop counting on new nodes, or count on them again")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        choice(arguments.word()?, "off or on", &[("off", Self::Off), ("on", Self::On)])
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.add(["off", "on"]);
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        simulation.world.autoscaling_mut().is_off = *self == Self::Off;
        Ok(())
    }
}

impl fmt::Display for SetAutoscaler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Off { "autoscaler off" } else { "autoscaler on" })
    }
}
