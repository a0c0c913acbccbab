//! Going back to an earlier template.

use std::fmt;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::{change_controllers, find_workload};
use super::verb::{Form, Verb};
use crate::model::WorkloadKind;
use crate::simulation::controllers::{from_template_like, revise};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Rollback {
    pub target: Name,
    /// `None` for the one before the latest.
    pub revision: Option<u64>,
}

impl Verb for Rollback {
    const FORMS: &[Form] = &[Form::new("rollback WORKLOAD [REVISION]", "go back to an earlier template")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let target = arguments.name()?;
        let number = |word: &str| {
            let number = word.trim_start_matches("--to-revision=").parse();
            number.map_err(|_| StepError::malformed(word, "the number of a revision"))
        };
        Ok(Self { target, revision: arguments.optional().map(number).transpose()? })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.workloads();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let id = find_workload(simulation.cluster(), &self.target, WorkloadKind::rolls)?;
        let all = simulation.cluster().revisions(&id);
        let revision = match self.revision {
            Some(number) => all.iter().find(|own| own.number == number).ok_or_else(|| {
                let numbers = all.iter().map(|own| own.number.to_string());
                StepError::unknown(&number.to_string(), "a revision that it still has", numbers)
            })?,
            None => all
                .iter()
                .nth_back(1)
                .ok_or_else(|| StepError::Inapplicable(format!("{id} has no earlier revision that can be seen")))?,
        };
        change_controllers(simulation, &id, None, |world, controller| {
            if controller.workload.spec.paused {
                return Err(StepError::Inapplicable(format!(
                    "{id} is paused, and kubectl rolls no paused workload back"
                )));
            }
            if revision.template != controller.workload.spec.template {
                let pods = controller.live_pods(world.cluster());
                let like = pods.iter().find(|pod| revision.has_made(pod)).or(pods.first());
                let mut model = from_template_like(world.cluster(), &id, &revision.template, like);
                model.owner.clone_from(&controller.model().owner);
                controller.restored = Some(revision.template.clone());
                revise(world, controller, revision.template.clone(), model);
            }
            Ok(())
        })
    }
}

impl fmt::Display for Rollback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rollback {}", self.target)?;
        self.revision.map_or(Ok(()), |number| write!(f, " {number}"))
    }
}
