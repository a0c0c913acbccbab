//! Giving one of a StatefulSet's claim templates another storage class.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::{change_controllers, find_class, find_workload};
use super::verb::{Form, Verb};
use crate::model::{ControllerType, Text};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct TemplateClass {
    pub target: Name,
    pub template: Text,
    pub class: Text,
}

impl Verb for TemplateClass {
    const FORMS: &[Form] = &[Form::new(
        "claim-template STATEFULSET NAME CLASS",
        "give the PVCs that it makes from now on another StorageClass",
    )];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { target: arguments.name()?, template: arguments.word()?.into(), class: arguments.word()?.into() })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.workloads(),
            [_, _, _] => offers.classes(),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        find_class(simulation.cluster(), &self.class)?;
        let id = find_workload(simulation.cluster(), &self.target, |kind| {
            kind.controller_type() == ControllerType::StatefulSet
        })?;
        change_controllers(simulation, &id, None, |world, controller| {
            let names = || controller.workload.spec.volume_claim_templates.iter().map(|own| own.metadata.name.as_str());
            let index = names().position(|name| self.template == name);
            let index =
                index.ok_or_else(|| StepError::unknown(&self.template, "one of its volumeClaimTemplates", names()))?;
            controller.update(world, |set| {
                set.spec.volume_claim_templates[index].spec.storage_class_name = Some(self.class.clone());
            });
            Ok(())
        })
    }
}

impl fmt::Display for TemplateClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "claim-template {} {} {}", self.target, self.template, self.class)
    }
}
