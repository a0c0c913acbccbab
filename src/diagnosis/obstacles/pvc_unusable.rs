//! A claim is being deleted, has lost its volume, or was made for something else.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::phrases::NO_NODE_AT_FAULT;
use crate::diagnosis::reasons::brief;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::engine::{PvcFault, Reason};
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct PvcUnusable(Reason);

impl ObstacleRule for PvcUnusable {
    fn code(&self) -> &'static str {
        "pvc-unusable"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        scene.reason_at(Stage::Pod).filter(|reason| reason.claim().is_some()).cloned().map(Self)
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let is_terminating = matches!(self.0, Reason::Pvc { fault: PvcFault::Terminating, .. });
        Wording::plain(brief(&self.0)).then(if is_terminating {
            "No new pod may use it, and it only goes once no placed pod does."
        } else {
            NO_NODE_AT_FAULT
        })
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::VolumeGone { claim, .. }
            | Reason::Pvc { claim, fault: PvcFault::Lost { .. } | PvcFault::VolumeMissing { .. } } => {
                storage::start_afresh(failure.case, claim)
            }
            _ => Vec::new(),
        })
    }
}
