//! The controllers of workloads, one file for each way of looking after pods.

mod adopt;
mod controller;
mod daemon_set;
mod deployment;
mod job;
mod manager;
mod replica_set;
mod revise;
mod scaling;
mod stateful_set;
mod template;

pub use adopt::with_template;
pub use controller::Controller;
pub use manager::ControllerManager;
pub use replica_set::named_after_owner;
pub use revise::{revise, start_run};
pub use template::{follows, from_template, from_template_like};
