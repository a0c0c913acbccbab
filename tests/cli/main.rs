//! The real binary, on files and the demo.

#![allow(clippy::unwrap_used)]

mod aims;
mod api_types;
mod catalogue;
mod explain;
mod files;
mod history;
mod owners;
mod plans;
mod queues;
mod recordings;
mod reports;
mod scale_up;
mod snapshot;
mod support;
