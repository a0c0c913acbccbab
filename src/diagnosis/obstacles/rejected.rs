//! A filter rejects the last nodes for a reason that no other rule knows more about.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::reasons::brief;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::words::Wording;

entries! {
    NODE_REJECTS = "node-rejects",
        "A filter rejects the last nodes, and no other code says more",
        "Give a node what the filter asks for, or take that demand out of the template";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rejected(Reason);

impl Rule for Rejected {
    fn entry(&self) -> &'static Entry {
        &NODE_REJECTS
    }
}

impl ObstacleRule for Rejected {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        scene.reason().cloned().map(Self)
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups(brief(&self.0))
    }
}
