//! Why a plugin rejects a node, with the particulars that the scheduler leaves out.

use std::sync::Arc;

use super::device_fault::DeviceFault;
use super::spread_counts::SpreadCounts;
use crate::model::{
    Feature, Features, PersistentVolume, Pod, PodTerm, Port, Quantity, Requirement, Resource, Taint, Text,
};

/// Where a requirement on a node's labels is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    NodeSelector,
    Affinity,
    /// The scheduler profile's `addedAffinity`.
    Profile,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Cordoned,
    OtherNodeNamed(Text),
    Taint(Taint),
    Label {
        origin: Origin,
        rule: Requirement,
        found: Option<Text>,
    },
    /// A required node affinity without a usable term.
    NoTerms(Origin),
    /// Every term names two different nodes.
    NamesConflict,
    /// Passed the plugin's filter, but was not among the names to which it narrowed the search.
    NarrowedOut,
    PortTaken {
        port: Port,
        holder: Arc<Pod>,
    },
    Short {
        resource: Resource,
        request: i64,
        free: i64,
        allocatable: i64,
    },

    Pvc {
        claim: Text,
        fault: PvcFault,
    },
    PvcInUse {
        claim: Text,
        holder: Arc<Pod>,
    },
    DiskInUse {
        disk: Text,
        holder: Arc<Pod>,
    },
    VolumeLimit {
        driver: Text,
        attached: usize,
        adding: usize,
        limit: i64,
    },
    DriverMissing(Text),
    VolumeElsewhere {
        claim: Text,
        volume: Arc<PersistentVolume>,
    },
    VolumeGone {
        claim: Text,
        volume: Text,
    },
    VolumeInOtherZone {
        claim: Text,
        key: Text,
        zones: Text,
    },
    NoVolume {
        claim: Text,
        why: Unprovidable,
    },
    NoStorage {
        claim: Text,
        size: Quantity,
        largest: Option<Quantity>,
    },

    SpreadLabelMissing(Text),
    /// `count` and `min` include nominated pods.
    Skew {
        counts: Arc<SpreadCounts>,
        domain: Text,
        count: i64,
        min: i64,
    },
    /// `domain` is `None` on a node that lacks the term's topology key.
    NoNeighbour {
        term: Arc<PodTerm>,
        domain: Option<Text>,
    },
    /// The pod's own anti-affinity, against `other`.
    Avoids {
        term: Arc<PodTerm>,
        domain: Text,
        other: Arc<Pod>,
    },
    /// The anti-affinity of `other`, against the pod.
    RepelledBy {
        term: Arc<PodTerm>,
        domain: Text,
        other: Arc<Pod>,
    },
    InvalidSelector(Requirement),

    Device(DeviceFault),
    /// The node lacks these, for a plugin that has no more to tell than that.
    Lacks(&'static Capability, Vec<Text>),
    /// The scheduler gives up on the whole attempt here, with this text.
    Error(Text),
}

/// A sort of thing that a node may lack, in its plugin's own words.
#[derive(Debug, PartialEq, Eq)]
pub struct Capability {
    pub scheduler_text: &'static str,
    /// What on the node would have it, such as `kubelet`.
    pub holder: &'static str,
    /// Such as `kubelet features`.
    pub plural: &'static str,
}

/// What is wrong with a claim, whatever the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PvcFault {
    Missing,
    EphemeralMissing,
    Lost {
        volume: Text,
    },
    Terminating,
    OwnedByAnother {
        pod: Text,
        namespace: Text,
    },
    /// Not bound, and its class doesn't wait for a pod to be placed.
    Unbound,
    VolumeMissing {
        volume: Text,
    },
}

/// Why a claim that waits for its pod can't get a volume on a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unprovidable {
    BeingProvisionedOn(Text),
    NoFreeVolume { class: Text },
    OutsideTopology { class: Text },
}

impl Reason {
    /// Whether the scheduler takes it that evicting pods from the node might help.
    pub fn is_resolvable(&self, features: Features) -> bool {
        match self {
            Self::Short { resource, request, allocatable, .. } => {
                *resource == Resource::Pods || request <= allocatable || !features.has(Feature::OversizeIsUnresolvable)
            }
            Self::PortTaken { .. }
            | Self::PvcInUse { .. }
            | Self::DiskInUse { .. }
            | Self::VolumeLimit { .. }
            | Self::DriverMissing(_)
            | Self::Skew { .. }
            | Self::Avoids { .. }
            | Self::RepelledBy { .. } => true,
            Self::Cordoned
            | Self::OtherNodeNamed(_)
            | Self::Taint(_)
            | Self::Label { .. }
            | Self::NoTerms(_)
            | Self::NamesConflict
            | Self::NarrowedOut
            | Self::Pvc { .. }
            | Self::VolumeElsewhere { .. }
            | Self::VolumeGone { .. }
            | Self::VolumeInOtherZone { .. }
            | Self::NoVolume { .. }
            | Self::NoStorage { .. }
            | Self::SpreadLabelMissing(_)
            | Self::NoNeighbour { .. }
            | Self::InvalidSelector(_)
            | Self::Device(_)
            | Self::Lacks(..)
            | Self::Error(_) => false,
        }
    }

    /// The volume claim that it is about, if it is about one.
    pub fn claim(&self) -> Option<&Text> {
        match self {
            Self::Pvc { claim, .. }
            | Self::PvcInUse { claim, .. }
            | Self::VolumeElsewhere { claim, .. }
            | Self::VolumeGone { claim, .. }
            | Self::VolumeInOtherZone { claim, .. }
            | Self::NoVolume { claim, .. }
            | Self::NoStorage { claim, .. } => Some(claim),
            _ => None,
        }
    }

    /// The placed pod that is in the way, if one is.
    pub fn blocking_pod(&self) -> Option<&Arc<Pod>> {
        match self {
            Self::PortTaken { holder, .. } | Self::PvcInUse { holder, .. } | Self::DiskInUse { holder, .. } => {
                Some(holder)
            }
            Self::Avoids { other, .. } | Self::RepelledBy { other, .. } => Some(other),
            _ => None,
        }
    }
}
