//! The programs beside Kubernetes' own that bear on a pod's wait. Each has one file or folder, and is named nowhere else.

mod addon;
mod agents;
pub mod autoscaling;
mod clouds;
mod cluster_autoscaler;
mod controller;
mod forecast;
mod gangs;
mod karpenter;
mod kueue;
mod last_word;
mod nodes;
pub mod owners;
mod pools;
pub mod queueing;
mod queues;
mod service_lb;
mod sidecars;
pub mod table;
mod volcano;
pub mod vpa;
mod waits;

pub use addon::Growth;
pub use agents::{Agent, Presence, device_hint, is_accelerator, is_startup_taint, node_setting};
pub use cluster_autoscaler::{raise_maximum, status_key};
pub use controller::Controller;
pub use forecast::{forecast, forecast_for, has_autoscaler, unserved};
pub use karpenter::{CAPACITY_TYPE_LABEL, CLAIM_STAGES, Hardware};
pub use last_word::{autoscaler_behind, last_word};
pub use nodes::{Virtual, is_going_away, is_transient, pool_of, sets_label, taint_state};
pub use pools::{count_arrival, edit_pool, growth, is_autoscaled, pools};
pub use queues::{
    Queues, config_keys, edit_group, edit_queue, has_queues, is_placed_with_gang, members, queue_objects,
    queue_setting, queues_for, registrations,
};
pub use service_lb::service_behind;
pub use sidecars::{INJECTORS, Injector, injector_of};
pub use waits::{
    QueueName, Statement, about_gated_pod, about_suspended_job, gate_owner, is_queue_unseen, is_useful, queue_of,
    scheduler_gist,
};
