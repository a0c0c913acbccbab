//! What every what-if step has: its grammar, its completion and its effect.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;

/// One way to write a step.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// It starts with the verb.
    pub usage: &'static str,
    pub purpose: &'static str,
}

impl Form {
    pub const fn new(usage: &'static str, purpose: &'static str) -> Self {
        Self { usage, purpose }
    }

    pub fn verb(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or(self.usage)
    }
}

/// It prints as the text that reads back to it.
pub trait Verb: fmt::Display + Sized {
    const FORMS: &[Form];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError>;

    /// Offers the next word. `typed` are the finished ones, from the verb on.
    fn complete(typed: &[&str], offers: &mut Offers<'_>);

    /// Makes the change. The controllers and the scheduler react afterwards.
    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError>;
}
