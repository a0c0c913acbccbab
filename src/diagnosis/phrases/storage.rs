//! Words for claims and their disks.

use crate::diagnosis::reasons;
use crate::engine::Reason;
use crate::model::Text;

pub const NO_NODE_AT_FAULT: &str = "No node is at fault.";

/// A claim's disk, which can only be used in some place.
pub struct PinnedDisk<'a> {
    claim: &'a Text,
    /// `in eu-west-1b`, `on worker-3`, or what else it needs.
    pub place: String,
}

impl<'a> PinnedDisk<'a> {
    pub fn of(reason: &'a Reason) -> Option<Self> {
        match reason {
            Reason::VolumeElsewhere { claim, volume } => Some(Self { claim, place: reasons::place(volume) }),
            Reason::VolumeInOtherZone { claim, zones, .. } => {
                Some(Self { claim, place: format!("in {}", zones.replace("__", " or ")) })
            }
            _ => None,
        }
    }

    pub fn node(&self) -> Option<&str> {
        self.place.strip_prefix("on ")
    }

    /// To follow the word "claim".
    pub fn binding(&self) -> String {
        let disk = if self.node().is_some() { "a local volume" } else { "a disk" };
        format!("{} is bound to {disk} {}", self.claim, self.place)
    }
}

pub fn no_free_volume(class: &Text) -> (String, String) {
    (
        format!("no free volume of StorageClass {class} suits it"),
        format!("is of StorageClass {class}, which provisions nothing, and no existing volume suits it"),
    )
}
