//! An affinity that no node could meet, as it is written.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::NO_NODE_AT_FAULT;
use crate::diagnosis::reasons::brief;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::{Candidate, FilterFailure, Impact};
use crate::simulation::{Edit, NodeRule};
use crate::words::Wording;

entries! {
    AFFINITY_INVALID = "affinity-invalid",
        "No node could meet the affinity as it is written",
        "Correct the affinity in the template, or drop it";
}

#[derive(Clone, Debug, PartialEq)]
pub struct InvalidAffinity(Reason);

impl Rule for InvalidAffinity {
    fn entry(&self) -> &'static Entry {
        &AFFINITY_INVALID
    }
}

impl ObstacleRule for InvalidAffinity {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let is_own = |reason: &&Reason| {
            matches!(reason, Reason::NoTerms(_) | Reason::NamesConflict | Reason::InvalidSelector(_))
        };
        scene.reason().filter(is_own).cloned().map(Self)
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        Wording::plain(brief(&self.0)).then(NO_NODE_AT_FAULT)
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let (Reason::NoTerms(_) | Reason::NamesConflict) = failure.reason() else { return Vec::new() };
        vec![failure.case.edit(Impact::Concession, Edit::Affinity(NodeRule::DropAll))]
    }
}
