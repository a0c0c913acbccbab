//! A claim that waits for its pod can get a volume on none of the nodes that are left.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::phrases::storage::no_free_volume;
use crate::diagnosis::scene::Scene;
use crate::engine::{Reason, Unprovidable};
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::Text;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct NoVolume {
    pub claim: Text,
    pub why: Unprovidable,
}

impl ObstacleRule for NoVolume {
    fn code(&self) -> &'static str {
        "volume-unprovidable"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::NoVolume { claim, why } = scene.reason()? else { return None };
        Some(Self { claim: claim.clone(), why: why.clone() })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { claim, why } = self;
        let (headline, story) = match why {
            Unprovidable::NoFreeVolume { class } => no_free_volume(class),
            Unprovidable::OutsideTopology { class } => (
                format!("no node is where class {class} provisions"),
                format!("is of class {class}, whose allowedTopologies match no node that the pod could use"),
            ),
            Unprovidable::BeingProvisionedOn(node) => (
                format!("its claim is tied to {node}"),
                format!("is being provisioned for {node}, by its selected-node annotation, and the pod can't go there"),
            ),
        };
        Wording::new(headline, format!("Claim {claim} {story}."))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::NoVolume { claim, .. } => storage::unbound(failure.case, claim),
            _ => Vec::new(),
        })
    }
}
