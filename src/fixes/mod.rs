//! The smallest changes that get a stuck workload running. A simulation confirms each, or it is marked as a next step.

mod advice;
mod aim;
pub mod amounts;
mod blockers;
mod candidate;
mod case;
mod check;
mod groups;
mod impact;
mod next_step;
pub mod operations;
mod plan;
pub mod proposers;
pub mod remedies;
mod remedy;
mod search;
pub mod sizing;
mod trial;

pub use advice::{Advice, DeadEnd, Fix};
pub use blockers::{Blocker, blocker};
pub use candidate::{Candidate, both_ways};
pub use case::{Case, FilterFailure};
pub use check::Check;
pub use groups::{group_searches, search_for_group};
pub use impact::Impact;
pub use next_step::{NextStep, Standing};
pub use operations::{Operation, Operations};
pub use plan::LastingChange;
pub use remedy::{AnyRemedy, Remedy, Setting};
pub use search::{Thoroughness, search, search_rollback};
pub use trial::is_escort;
