//! The programs beside Kubernetes' own that bear on a pod's wait. Each has one file, and is named nowhere else.

mod addon;
mod agents;
mod clouds;
mod cluster_autoscaler;
mod karpenter;
mod kueue;
mod nodes;
pub mod owners;
mod scale_up;
mod service_lb;
mod sidecars;
pub mod table;
mod volcano;
pub mod vpa;
mod waits;

pub use addon::Growth;
pub use agents::{Agent, Presence, device_hint, is_startup_taint, node_setting};
pub use clouds::growth;
pub use nodes::{Virtual, is_accelerator, is_going_away, is_transient, pool_of, sets_label, taint_state};
pub use scale_up::{ScaleUp, autoscaler_behind};
pub use service_lb::service_behind;
pub use sidecars::{Injector, injector_of};
pub use waits::{
    QueueName, Statement, about_gated_pod, about_suspended_job, gate_owner, is_useful, queue_of, scheduler_gist,
};
