//! The real binary, on files and the demo.

#![allow(clippy::unwrap_used)]

mod explain;
mod files;
mod plans;
mod recordings;
mod snapshot;
mod support;
