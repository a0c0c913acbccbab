//! An affinity that no node could meet, as it is written.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::phrases::NO_NODE_AT_FAULT;
use crate::diagnosis::reasons::brief;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::{Candidate, FilterFailure, Impact};
use crate::simulation::{Edit, NodeRule};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct InvalidAffinity(Reason);

impl ObstacleRule for InvalidAffinity {
    fn code(&self) -> &'static str {
        "affinity-invalid"
    }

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
