//! Custom resources: those that have a type of their own, one file for each project, and the form of all others.

pub mod argo;
pub mod cluster_queues;
pub mod node_groups;
pub mod node_pools;
pub mod object;
pub mod outline;
pub mod pod_groups;
pub mod queue_config;
pub mod roles;
pub mod settings;
