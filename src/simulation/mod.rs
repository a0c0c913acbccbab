//! What-if: steps that change a fork of the snapshot, and what the controllers and the scheduler make of them.

mod admission;
mod budgets;
mod cancel;
mod claims;
mod complete;
mod controller;
mod daemon_set;
mod decision;
mod deployment;
mod driver;
mod edit;
mod error;
mod journal;
mod names;
mod nodes;
mod parse;
mod queue;
mod scenario;
mod scheduler;
mod stateful_set;
mod step;
mod storage;
mod summary;
#[cfg(test)]
pub mod tests;
mod workloads;

pub use budgets::eviction_denial;
pub use cancel::{CancelToken, Cancelled};
pub use claims::default_class;
pub use complete::complete;
pub use controller::follows;
pub use decision::{Action, Decision, Detail, EvictionDenial, Note, Refusal, RemovalCause};
pub use driver::{Simulation, Ties, can_simulate};
pub use edit::{Amount, Edit, LabelChange, NodeRule, Relation, SpreadSetting, TermChange};
pub use error::StepError;
pub use names::{Name, nearest};
pub use scenario::Scenario;
pub use step::{NewNodes, RolloutSetting, Step};
pub use summary::{Move, Summary, UsableCapacity};
