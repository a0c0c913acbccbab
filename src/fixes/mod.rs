//! The smallest changes that get a stuck workload running. Only what a simulation confirms is offered.

mod advice;
mod aim;
mod blockers;
mod candidate;
mod case;
mod impact;
pub mod operations;
mod plan;
pub mod proposers;
pub mod remedies;
mod remedy;
mod search;
mod trial;

pub use advice::{Advice, DeadEnd, Fix};
pub use blockers::{Blocker, NearMiss, blocker};
pub use candidate::{Candidate, both_ways};
pub use case::{Case, FilterFailure};
pub use impact::Impact;
pub use operations::{Operation, Operations};
pub use plan::LastingChange;
pub use remedy::{AnyRemedy, Remedy, Setting};
pub use search::search;
