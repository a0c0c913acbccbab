//! What-if: steps that change a fork of the snapshot, and what the controllers and the scheduler make of them.

mod complete;
mod control;
mod decision;
mod edit;
mod error;
mod names;
mod parse;
mod scenario;
mod simulation;
mod step;
mod summary;
#[cfg(test)]
pub(super) mod tests;

pub use complete::complete;
pub use control::{Cancelled, Control};
pub use decision::{Action, Cause, Decision, Detail, Note, Obstacle, Refusal};
pub use edit::{Amount, Edit, LabelChange, NodeRule, Relation, SpreadSetting, TermChange};
pub use error::StepError;
pub use names::{Name, nearest};
pub use scenario::Scenario;
pub(super) use simulation::{Journal, Simulation, Ties, default_class, eviction_obstacle, follows};
pub use step::{Manifests, NewNodes, RolloutSetting, Step};
pub use summary::{Capacity, Move, Summary};
