//! The nodes can attach no more volumes.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::scope;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::room;
use crate::fixes::{Candidate, FilterFailure};
use crate::words::Wording;

entries! {
    VOLUME_LIMIT = "volume-limit",
        "The nodes can attach no more volumes",
        "Add a node, or move pods with volumes to nodes that can attach more";
}

#[derive(Clone, Debug, PartialEq)]
pub struct VolumeLimit;

impl Rule for VolumeLimit {
    fn entry(&self) -> &'static Entry {
        &VOLUME_LIMIT
    }
}

impl ObstacleRule for VolumeLimit {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        matches!(scene.reason()?, Reason::VolumeLimit { .. }).then_some(Self)
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups(format!("no {} can attach another volume", scope::usable_node(telling.cuts, None)))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Reason::VolumeLimit { .. } = failure.reason() else { return Vec::new() };
        let FilterFailure { case, node, .. } = *failure;
        let holders = node.pod_infos().iter().map(|pod_info| &pod_info.pod).filter(|pod| pod.claims().next().is_some());
        holders.filter_map(|holder| room::clear_away(case, node, &[holder])).take(2).collect()
    }
}
