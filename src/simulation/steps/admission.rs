//! Changing what admission gives a workload's pods, at whoever gives it.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::grammar::{amount, keyword, label_change};
use super::offers::Offers;
use super::target::{change_controllers, find_workload};
use super::verb::{Form, Verb};
use crate::model::{Key, Object, Text};
use crate::simulation::controllers::Controller;
use crate::simulation::driver::Simulation;
use crate::simulation::edit::Edit;
use crate::simulation::error::StepError;
use crate::simulation::mutations::{Mutation, Mutator, between};
use crate::simulation::names::Name;
use crate::simulation::world::World;

/// No template changes, so only pods that are made later are different.
#[derive(Clone, Debug, PartialEq)]
pub struct Admission {
    pub target: Name,
    /// Of requests, or of the node selector.
    pub edit: Edit,
}

impl Verb for Admission {
    const FORMS: &[Form] = &[Form::new(
        "admission WORKLOAD request [CONTAINER:]RESOURCE=AMOUNT…|select KEY=VALUE|KEY-…",
        "change what a VPA, a webhook, a LimitRange or a RuntimeClass gives its new pods",
    )];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let target = arguments.name()?;
        let edit = match keyword(arguments.word()?, "request or select", &["request", "select"])? {
            "request" => Edit::Resources(arguments.each(amount)?),
            _ => Edit::Select(arguments.each(label_change)?),
        };
        Ok(Self { target, edit })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.workloads(),
            [_, _] => offers.add(["request", "select"]),
            [_, _, "request", ..] => offers.resources(),
            _ => offers.node_labels(),
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let id = find_workload(simulation.cluster(), &self.target, |_| true)?;
        change_controllers(simulation, &id, self.target.role(), |world, controller| self.change(world, controller))
    }
}

impl Admission {
    fn change(&self, world: &mut World, controller: &mut Controller) -> Result<(), StepError> {
        let mut model = controller.model().clone();
        let mutations = between(world.cluster(), &model, &controller.workload.spec.template);
        for part in self.edit.parts() {
            let Some(Mutation { by, .. }) =
                mutations.iter().find(|mutation| mutation.is_changed_by(&part, &model.spec))
            else {
                return Err(StepError::Inapplicable(format!("admission doesn't set {part} for {}", controller.id)));
            };
            part.apply(&mut model.labels, &mut model.spec)?;
            change_object(world, by, &controller.id.key.namespace, &part)?;
        }
        controller.readmit_all(model);
        Ok(())
    }
}

/// These two are read for each new pod, so the change has to be in them.
fn change_object(world: &mut World, by: &Mutator, namespace: &Text, edit: &Edit) -> Result<(), StepError> {
    let objects = world.cluster().objects();
    match (by, edit) {
        (Mutator::RuntimeClass(name), Edit::Select(changes))
            if let Some(class) = objects.runtime_classes.named(name) =>
        {
            let mut class = class.clone();
            let selector = &mut Arc::make_mut(&mut class).scheduling.node_selector;
            *selector = changes.iter().try_fold(selector.clone(), |pairs, change| change.apply(&pairs))?;
            world.put(Object::RuntimeClass(class));
        }
        (Mutator::LimitRange(Some(name)), Edit::Resources(amounts))
            if let Some(range) = objects.limit_ranges.get(&Key::new(namespace, name)) =>
        {
            let mut range = range.clone();
            for amount in amounts {
                Arc::make_mut(&mut range).set_default_request(&amount.resource, amount.quantity);
            }
            world.put(Object::LimitRange(range));
        }
        _ => {}
    }
    Ok(())
}

impl fmt::Display for Admission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "admission {} {} {}", self.target, self.edit.verb(), self.edit)
    }
}
