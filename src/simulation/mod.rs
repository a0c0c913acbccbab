//! What-if: steps that change a fork of the snapshot, and what the controllers, the queues, the scheduler and the autoscaler make of them.

mod admission;
mod admitters;
mod autoscaler;
mod budgets;
mod cancel;
mod claims;
mod controllers;
mod decision;
mod driver;
mod edit;
mod error;
mod headroom;
mod journal;
pub mod mutations;
mod names;
mod nearest;
mod nodes;
mod pods;
mod queue;
mod refusal;
mod scenario;
mod scheduler;
pub mod steps;
mod summary;
#[cfg(test)]
pub mod tests;
mod world;

pub use admission::{allowance, has_room_for_claim};
pub use budgets::eviction_denial;
pub use cancel::{CancelToken, Cancelled};
pub use claims::default_class;
pub use controllers::{follows, from_template};
pub use decision::{Action, Arrival, Decision, Detail, EvictionDenial, Held, JobFailure, Note, RemovalCause};
pub use driver::{Simulation, can_simulate};
pub use edit::{Amount, Edit, LabelChange, NodeRule, Relation, SpreadSetting, TermChange};
pub use error::StepError;
pub use headroom::headroom;
pub use journal::Journal;
pub use names::Name;
pub use nearest::nearest;
pub use refusal::{Refusal, quota_amount};
pub use scenario::Scenario;
pub use steps::{RolloutSetting, Step, complete};
pub use summary::{Move, Summary, UsableCapacity};
pub use world::Ties;
