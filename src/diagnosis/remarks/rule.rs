//! What a rule about something beside the obstacle has to say.

use crate::diagnosis::obstacles::Obstacle;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::fixes::{Candidate, Case};
use crate::model::Time;

pub trait RemarkRule {
    fn recognise(finding: &Finding<'_>) -> Option<Self>
    where
        Self: Sized;

    fn sentence(&self, now: Time) -> String;

    /// If it is nearer the root than the obstacle is, it takes the obstacle's place in the headline and the code.
    fn headline(&self) -> Option<String> {
        None
    }

    /// Itself, if it has an entry, as one with a headline must.
    fn as_rule(&self) -> Option<&dyn Rule> {
        None
    }

    fn place(&self) -> Place {
        Place::AfterObstacle
    }

    /// Candidates that are worth a try whatever is wrong with the nodes.
    fn propose(_case: &Case<'_>) -> Vec<Candidate>
    where
        Self: Sized,
    {
        Vec::new()
    }
}

pub struct Finding<'a> {
    pub scene: &'a Scene<'a>,
    pub obstacle: &'a Obstacle,
}

/// Where in the story a remark goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    First,
    AfterObstacle,
    AfterOtherNodes,
}
