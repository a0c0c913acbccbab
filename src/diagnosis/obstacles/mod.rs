//! What stops a pod on the nodes that get furthest.

mod anti_affinity;
mod contradiction;
mod cordoned;
mod device_claim;
mod disk_in_use;
mod driver_absent;
mod host_port;
mod invalid_affinity;
mod no_device;
mod no_nodes;
mod no_room;
mod no_storage;
mod no_such_label;
mod no_topology;
mod no_volume;
mod node_gone;
mod not_advertised;
mod pod_affinity;
mod pvc_in_use;
mod pvc_missing;
mod pvc_unbound;
mod pvc_unprovisioned;
mod pvc_unusable;
mod rejected;
mod request_slip;
mod rule;
mod scheduler_error;
mod spread_skew;
mod tainted;
mod too_large;
mod unavailable;
mod virtual_nodes;
mod volume_limit;
mod volume_stranded;
mod wrong_shape;

pub use no_nodes::NO_NODES;
pub use no_room::is_powerless;
pub use no_such_label::NoSuchLabel;
pub use no_volume::NoVolume;
pub use not_advertised::looks_equipped;
pub use pvc_unbound::Unbound;
pub use rule::{Extent, Telling};
pub use too_large::TooLarge;

use rule::ObstacleRule;

use super::rule_table::rules;
use crate::diagnosis::scene::Scene;
use crate::fixes::{Candidate, FilterFailure};

rules! {
    Obstacle: ObstacleRule, Scene<'_>, fn(&FilterFailure<'_>) -> Vec<Candidate>;
    scheduler_error::SchedulerError,
    no_nodes::NoNodes,
    virtual_nodes::VirtualNodes,
    pvc_unprovisioned::PvcUnprovisioned,
    pvc_unbound::PvcUnbound,
    pvc_missing::PvcMissing,
    pvc_in_use::PvcInUse,
    pvc_unusable::PvcUnusable,
    device_claim::DeviceClaimUnusable,
    invalid_affinity::InvalidAffinity,
    node_gone::NodeGone,
    no_such_label::NoSuchLabel,
    volume_stranded::VolumeStranded,
    not_advertised::NotAdvertised,
    driver_absent::DriverAbsent,
    no_topology::NoTopology,
    contradiction::Contradiction,
    request_slip::RequestSlip,
    too_large::TooLarge,
    wrong_shape::WrongShape,
    unavailable::Unavailable,
    cordoned::Cordoned,
    tainted::Tainted,
    pod_affinity::PodAffinityUnmet,
    anti_affinity::AntiAffinity,
    spread_skew::SpreadSkew,
    no_room::NoRoom,
    host_port::HostPortTaken,
    disk_in_use::DiskInUse,
    volume_limit::VolumeLimit,
    no_volume::NoVolume,
    no_storage::NoStorage,
    no_device::NoDevice,
    rejected::Rejected,
}
