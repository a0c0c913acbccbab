//! The smallest changes that get a stuck workload running.
