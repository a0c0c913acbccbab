//! Switching the scoring strategy, and placing the scenario's pods again.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::choice;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::engine::ScoringStrategy;
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::pods;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SetScoring {
    LeastAllocated,
    MostAllocated,
}

impl Verb for SetScoring {
    const FORMS: &[Form] =
        &[Form::new("scoring LeastAllocated|MostAllocated", "switch strategy, and place the scenario's pods again")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let options = [("LeastAllocated", Self::LeastAllocated), ("MostAllocated", Self::MostAllocated)];
        choice(arguments.word()?, "LeastAllocated or MostAllocated", &options)
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.add(["LeastAllocated", "MostAllocated"]);
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Simulation { world, scheduler, .. } = simulation;
        let strategy = match self {
            Self::LeastAllocated => ScoringStrategy::LeastAllocated,
            Self::MostAllocated => ScoringStrategy::MostAllocated,
        };
        let profiles = Arc::make_mut(&mut scheduler.profiles);
        for profile in profiles.configured.iter_mut().chain([&mut profiles.fallback]) {
            profile.args.strategy = strategy.clone();
        }
        let placed = std::mem::take(&mut scheduler.placed);
        let pods = placed.iter().unique().filter_map(|key| world.cluster().pod(key));
        let pods = pods.filter(|pod| pod.node.is_some() && !pod.is_tied_to_node()).cloned().collect_vec();
        if pods.is_empty() {
            world.note(Note::NothingToPlaceAgain);
        }
        for pod in pods {
            pods::requeue(world, &pod, pod.unplaced());
        }
        Ok(())
    }
}

impl fmt::Display for SetScoring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scoring {self:?}")
    }
}
