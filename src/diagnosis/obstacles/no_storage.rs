//! The driver reports too little free storage for a claim.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::Text;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct NoStorage {
    claim: Text,
}

impl ObstacleRule for NoStorage {
    fn code(&self) -> &'static str {
        "storage-capacity"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::NoStorage { claim, .. } = scene.reason()? else { return None };
        Some(Self { claim: claim.clone() })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups(format!("no node has the storage for claim {}", self.claim))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::NoStorage { claim, .. } => storage::unbound(failure.case, claim),
            _ => Vec::new(),
        })
    }
}
