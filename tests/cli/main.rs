//! The real binary, on files and the demo.

#![allow(clippy::unwrap_used)]

mod aims;
mod api_types;
mod catalogue;
mod check;
mod crowds;
mod explain;
mod files;
mod habits;
mod history;
mod maintenance;
mod owners;
mod plans;
mod production;
mod queues;
mod recordings;
mod reports;
mod scale_up;
mod small_cluster;
mod snapshot;
mod support;
mod waste;
