//! Another pod has a disk that the pod names inline.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::room;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::Text;
use crate::words::Wording;

entries! {
    DISK_IN_USE = "disk-in-use",
        "Another pod has a disk that it names inline",
        "Stop the pod that has the disk, or give each pod a disk of its own";
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiskInUse {
    holder: Text,
}

impl Rule for DiskInUse {
    fn entry(&self) -> &'static Entry {
        &DISK_IN_USE
    }
}

impl ObstacleRule for DiskInUse {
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
