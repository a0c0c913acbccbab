//! The driver reports too little free storage for a claim.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::Text;
use crate::words::Wording;

entries! {
    STORAGE_CAPACITY = "storage-capacity",
        "The driver reports too little free storage",
        "Ask for a smaller volume, or add storage where the pod can run. If the driver reports none at all, check \
         that its provisioner publishes CSIStorageCapacity objects";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoStorage {
    claim: Text,
}

impl Rule for NoStorage {
    fn entry(&self) -> &'static Entry {
        &STORAGE_CAPACITY
    }
}

impl ObstacleRule for NoStorage {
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
