//! The controllers of workloads, one file for each way of looking after pods.

mod adopt;
mod controller;
mod daemon_set;
mod deployment;
mod manager;
mod replica_set;
mod stateful_set;
mod template;

pub use adopt::with_template;
pub use controller::Controller;
pub use manager::{ControllerManager, revise, start_run};
pub use template::{follows, from_template};
