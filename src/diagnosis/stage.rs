//! Rejections, sorted by how fundamental they are and by which of them are alike.

use crate::addons::is_transient;
use crate::engine::{DeviceFault, Reason, Rejection};
use crate::model::{CORDON_TAINT, HOSTNAME_LABEL, PodTerm, Port, Requirement, Resource, Taint};

/// Kinds of rejection, the most fundamental first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A fault of the pod's that holds on every node.
    Pod,
    Labels,
    Volumes,
    /// Hardware, drivers and labels that the node doesn't have at all.
    Capabilities,
    /// Taints and cordons.
    Closed,
    Size,
    Affinity,
    AntiAffinity,
    Spread,
    /// Ports, disks, attachment slots and devices that others hold.
    Taken,
    Room,
}

impl Stage {
    pub fn of(reason: &Reason) -> Self {
        match reason {
            Reason::Label { .. } | Reason::OtherNodeNamed(_) => Self::Labels,
            Reason::VolumeElsewhere { .. }
            | Reason::VolumeInOtherZone { .. }
            | Reason::NarrowedOut
            | Reason::NoVolume { .. }
            | Reason::NoStorage { .. } => Self::Volumes,
            Reason::Short { resource: Resource::Scalar(_), allocatable: 0, .. }
            | Reason::Device(
                DeviceFault::TooFew { matching: 0, .. } | DeviceFault::AllocatedElsewhere(_) | DeviceFault::Unlisted(_),
            )
            | Reason::SpreadLabelMissing(_)
            | Reason::Lacks(..)
            | Reason::DriverMissing(_) => Self::Capabilities,
            Reason::Cordoned | Reason::Taint(_) => Self::Closed,
            Reason::Short { resource, request, allocatable, .. }
                if request > allocatable && *resource != Resource::Pods =>
            {
                Self::Size
            }
            Reason::NoNeighbour { .. } => Self::Affinity,
            Reason::Avoids { .. } | Reason::RepelledBy { .. } => Self::AntiAffinity,
            Reason::Skew { .. } => Self::Spread,
            Reason::PortTaken { .. }
            | Reason::DiskInUse { .. }
            | Reason::VolumeLimit { .. }
            | Reason::Error(_)
            | Reason::Device(DeviceFault::TooFew { .. } | DeviceFault::InvalidPool(_) | DeviceFault::Undecided(_)) => {
                Self::Taken
            }
            Reason::Short { .. } => Self::Room,
            Reason::Pvc { .. }
            | Reason::PvcInUse { .. }
            | Reason::VolumeGone { .. }
            | Reason::NamesConflict
            | Reason::NoTerms(_)
            | Reason::InvalidSelector(_)
            | Reason::Device(_) => Self::Pod,
        }
    }

    /// Whether other pods are what is in the way, so that evicting some might help.
    pub fn is_about_other_pods(self) -> bool {
        self >= Self::AntiAffinity
    }
}

/// What two rejections must share for their nodes to be spoken of together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Likeness<'a> {
    Taint(&'a Taint),
    Label(&'a Requirement),
    Port(&'a Port),
    Resource(&'a Resource, bool),
    Term(std::mem::Discriminant<Reason>, &'a PodTerm),
    Named(std::mem::Discriminant<Reason>, &'a str),
    Devices { none: bool },
}

impl<'a> Likeness<'a> {
    pub fn of(reason: &'a Reason) -> Self {
        let kind = std::mem::discriminant(reason);
        match reason {
            Reason::Cordoned => Self::Taint(&CORDON),
            Reason::Taint(taint) => Self::Taint(taint),
            Reason::Label { rule, .. } => Self::Label(rule),
            Reason::PortTaken { port, .. } => Self::Port(port),
            Reason::Short { resource, allocatable, .. } => Self::Resource(resource, *allocatable == 0),
            Reason::NoNeighbour { term, .. } | Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. } => {
                Self::Term(kind, term)
            }
            Reason::Skew { counts, .. } if counts.constraint.topology_key == HOSTNAME_LABEL => {
                Self::Named(kind, HOSTNAME_LABEL)
            }
            Reason::Skew { domain: name, .. }
            | Reason::SpreadLabelMissing(name)
            | Reason::VolumeElsewhere { claim: name, .. }
            | Reason::VolumeInOtherZone { claim: name, .. }
            | Reason::NoVolume { claim: name, .. }
            | Reason::NoStorage { claim: name, .. } => Self::Named(kind, name),
            Reason::Device(DeviceFault::TooFew { matching, .. }) => Self::Devices { none: *matching == 0 },
            _ => Self::Named(kind, ""),
        }
    }
}

static CORDON: Taint = Taint::CORDON;

/// How far a node is from fitting. Lower is nearer: it gets further through the stages, fails less, lacks less.
pub fn distance(rejections: &[Rejection]) -> impl Ord + use<> {
    let reasons = || rejections.iter().map(|rejection| &rejection.reason);
    let lack = |reason: &Reason| match reason {
        Reason::Short { request, free, .. } => {
            (i128::from(*request) - i128::from(*free)) * 1_000_000 / i128::from(*request).max(1)
        }
        _ => 0,
    };
    let first_stage = reasons().map(Stage::of).min();
    let faults =
        reasons().filter(|reason| !matches!(reason, Reason::Taint(taint) if taint.key == CORDON_TAINT)).count();
    (first_stage.map(std::cmp::Reverse), faults, reasons().map(lack).sum::<i128>())
}

/// A node's rejections, without its lack of room if the pod could never use it anyway.
pub fn telling(rejections: &[Rejection]) -> impl Iterator<Item = &Rejection> + Clone {
    let bars = |reason: &Reason| Stage::of(reason) <= Stage::Closed && !is_passing(reason);
    let is_barred = rejections.iter().any(|rejection| bars(&rejection.reason));
    rejections.iter().filter(move |own| !is_barred || !matches!(Stage::of(&own.reason), Stage::Size | Stage::Room))
}

/// Whether the node is closed only for now, as opposed to being reserved for other pods.
pub fn is_passing(reason: &Reason) -> bool {
    matches!(reason, Reason::Cordoned) || matches!(reason, Reason::Taint(taint) if is_transient(taint))
}
