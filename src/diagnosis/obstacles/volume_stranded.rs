//! No node is where the pod's volume is.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::PinnedDisk;
use crate::diagnosis::reasons;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::words::Wording;

entries! {
    VOLUME_STRANDED = "volume-stranded",
        "No node is where its volume is",
        "Add a node where the volume is, or restore its data into a new volume where there are nodes";
}

#[derive(Clone, Debug, PartialEq)]
pub struct VolumeStranded(Reason);

impl Rule for VolumeStranded {
    fn entry(&self) -> &'static Entry {
        &VOLUME_STRANDED
    }
}

impl ObstacleRule for VolumeStranded {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        scene.unmet_need().filter(|need| PinnedDisk::of(need).is_some()).cloned().map(Self)
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let reason = &self.0;
        let Some(disk) = PinnedDisk::of(reason) else { return Wording::plain(reasons::brief(reason)) };
        let binding = disk.binding();
        match disk.node() {
            Some(node) => Wording::new(
                format!("its local disk is on {node}, which is gone"),
                format!("PVC {binding}, and no such node exists any more."),
            ),
            None => Wording::new(
                format!("its disk is {}, where there is no node", disk.place),
                format!("PVC {binding}, and the cluster has no node there."),
            ),
        }
        .then("Deleting the pod changes nothing: the PVC stays bound.")
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let case = failure.case;
        failure.past_each(|reason| match reason {
            Reason::VolumeElsewhere { claim, volume }
                if !case.cluster.nodes().iter().any(|node| volume.reaches(node.labels())) =>
            {
                storage::start_afresh(case, claim)
            }
            _ => Vec::new(),
        })
    }
}
