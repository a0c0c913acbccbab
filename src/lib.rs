//! unpend says why Kubernetes pods are stuck Pending.
//!
//! This crate is a program. Its one public item is the entry point; `docs/architecture.md` describes the rest.

mod addons;
#[doc(hidden)]
pub mod bench;
mod cli;
mod cluster;
mod config;
mod diagnosis;
mod engine;
mod failure;
mod fixes;
mod history;
mod model;
mod platform;
mod report;
mod runtime;
mod simulation;
mod source;
#[cfg(test)]
mod testing;
mod tui;
mod views;
mod words;

/// Runs the program with the process's arguments, and returns its exit status.
#[must_use]
pub fn run() -> std::process::ExitCode {
    cli::run()
}
