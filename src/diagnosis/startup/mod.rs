//! Why a pod that has a node isn't running yet.

mod attach;
mod claim_unbound;
mod config_missing;
mod container_failing;
mod device_preparation;
mod host_gone;
mod host_not_ready;
mod image_pull;
mod init_running;
mod mount;
mod multi_attach;
mod refused;
mod rule;
mod sandbox;
mod underway;

pub use rule::Placed;
use rule::StartupRule;

use super::rule_table::rules;

rules! {
    Startup: StartupRule, Placed<'_>;
    refused::Refused,
    host_gone::HostGone,
    host_not_ready::HostNotReady,
    image_pull::ImagePull,
    config_missing::ConfigMissing,
    container_failing::ContainerFailing,
    init_running::InitRunning,
    // A sandbox is only tried once volumes are up, and a failed attach makes the mount time out too.
    sandbox::Sandbox,
    device_preparation::DevicePreparation,
    claim_unbound::ClaimUnbound,
    multi_attach::MultiAttach,
    attach::Attach,
    mount::Mount,
    underway::Underway,
}
