//! The real binary, on files and the demo.

#![allow(clippy::unwrap_used)]

mod aims;
mod api_types;
mod explain;
mod files;
mod owners;
mod plans;
mod recordings;
mod snapshot;
mod support;
