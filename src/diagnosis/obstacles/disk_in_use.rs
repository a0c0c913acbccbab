//! Another pod has a disk that the pod names inline.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::room;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::Text;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct DiskInUse {
    holder: Text,
}

impl ObstacleRule for DiskInUse {
    fn code(&self) -> &'static str {
        "disk-in-use"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::DiskInUse { holder, .. } = scene.reason()? else { return None };
        Some(Self { holder: holder.name().clone() })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups(format!("its disk is in use by {}", self.holder))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        match failure.reason() {
            Reason::DiskInUse { holder, .. } if holder.is_terminating() => {
                room::clear_away(failure.case, failure.node, &[holder]).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }
}
