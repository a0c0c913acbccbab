//! The scheduler gives up on the pod with an error.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Outcome;
use crate::model::Text;
use crate::words::{Wording, quote};

entries! {
    SCHEDULER_ERROR = "scheduler-error",
        "The scheduler gives up on the pod with an error",
        "Correct what the error names, in the pod's template or in the object that it refers to";
}

#[derive(Clone, Debug, PartialEq)]
pub struct SchedulerError(Text);

impl Rule for SchedulerError {
    fn entry(&self) -> &'static Entry {
        &SCHEDULER_ERROR
    }
}

impl ObstacleRule for SchedulerError {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Outcome::Aborted(error) = scene.outcome else { return None };
        Some(Self(error.as_str().into()))
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        Wording::new(
            format!("scheduler error: {}", quote::gist(&self.0)),
            quote::after("The scheduler gives up on this pod with an error", &self.0),
        )
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
    }
}
