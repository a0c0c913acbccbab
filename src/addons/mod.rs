//! The programs beside Kubernetes' own that bear on a pod's wait. Each has one file, and is named nowhere else.

mod addon;
mod cluster_autoscaler;
mod karpenter;
mod kueue;
mod nodes;
mod scale_up;
pub mod table;
mod volcano;
mod waits;

pub use nodes::{is_transient, pool_of, sets_label, taint_state};
pub use scale_up::{ScaleUp, autoscaler_behind};
pub use waits::{
    QueueName, Statement, about_gated_pod, about_suspended_job, gate_owner, is_useful, queue_of, scheduler_gist,
};
