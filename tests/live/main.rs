//! The real binary against servers on loopback.
//!
//! The ignored tests need a real control plane: run `scripts/install-control-plane.sh`, then
//! `cargo test --test live -- --include-ignored`.
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod autoscalers;
mod connecting;
mod controllers;
mod dashboard;
mod differential;
mod explain;
mod failures;
mod fixes;
mod formats;
mod freshness;
mod harness;
mod history;
mod kinds;
mod like_kubectl;
mod logins;
mod next_steps;
mod oidc;
mod plans;
mod queues;
mod rights;
mod simulation;
mod usage;
mod waiting;
