//! Another pod has a claim that only one may use.

use std::sync::Arc;

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::room;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::{Pod, Text};
use crate::words::Wording;

entries! {
    PVC_IN_USE = "pvc-in-use",
        "Another pod has a PVC that only one may use",
        "Stop the pod that has the PVC, or give each pod a PVC of its own";
}

#[derive(Clone, Debug, PartialEq)]
pub struct PvcInUse {
    claim: Text,
    holder: Arc<Pod>,
}

impl Rule for PvcInUse {
    fn entry(&self) -> &'static Entry {
        &PVC_IN_USE
    }
}

impl ObstacleRule for PvcInUse {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::PvcInUse { claim, holder } = scene.reason()? else { return None };
        Some(Self { claim: claim.clone(), holder: holder.clone() })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { claim, holder } = self;
        let place = holder.node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
        Wording::new(
            format!("its PVC is held by {}", holder.name()),
            format!("PVC {claim} is ReadWriteOncePod, and {}{place} is using it.", holder.key),
        )
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        match failure.reason() {
            Reason::PvcInUse { holder, .. } if holder.is_terminating() => {
                room::clear_away(failure.case, failure.node, &[holder]).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }
}
