//! The smallest changes that get a stuck workload running. Only what a simulation confirms is offered.

mod advice;
mod blockers;
mod candidate;
mod case;
mod impact;
mod operation;
pub mod proposers;
pub mod remedies;
mod remedy;
mod search;

pub use advice::{Advice, DeadEnd, Fix};
pub use blockers::{Blocker, NearMiss, blocker};
pub use candidate::{Candidate, both_ways};
pub use case::{Case, FilterFailure};
pub use impact::Impact;
pub use operation::{Deletion, ObjectRef, Operation};
pub use remedy::{AnyRemedy, Remedy, Setting};
pub use search::search;
