//! The nodes that the pod could use are in a passing state, such as not ready or being removed.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::lead::Lead;
pub use crate::diagnosis::node_trouble::ENTRIES;
use crate::diagnosis::node_trouble::Trouble;
use crate::diagnosis::phrases::closed;
use crate::diagnosis::phrases::node_state::most_telling;
use crate::diagnosis::rejected::untolerated;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::{Stage, is_passing};
use crate::fixes::NextStep;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Unavailable(Trouble);

impl Rule for Unavailable {
    fn entry(&self) -> &'static Entry {
        self.0.entry()
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        self.0.next_steps(inquiry)
    }

    fn lead(&self) -> Option<Lead> {
        self.0.lead()
    }

    fn shared_cause(&self) -> Option<String> {
        self.0.shared_cause()
    }

    fn way_out_of_circle(&self, inquiry: &Inquiry<'_>) -> Option<NextStep> {
        self.0.way_out_of_circle(inquiry)
    }
}

impl ObstacleRule for Unavailable {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let lead =
            most_telling(&scene.groups).filter(|lead| scene.stage == Stage::Closed && is_passing(&lead.reason))?;
        let judged = scene.last.iter().find(|judged| lead.nodes.names.contains(judged.node.name()))?;
        Trouble::of(scene.context.cluster, judged.node, untolerated(judged)).map(Self)
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        closed::words(telling.groups, telling.cuts).then_some(self.0.sentence())
    }
}
