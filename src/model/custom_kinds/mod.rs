//! What is known of custom resources before any is read.

pub mod marks;
pub mod workloads;
