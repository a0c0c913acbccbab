//! Draining many nodes, as for an upgrade: in which waves, with how many spare nodes, and what stands in the way.

mod blockers;
mod order;
mod planner;

pub use blockers::{Blocker, Hindrance};
pub use planner::{DrainPlan, Supply, Surge, Terms, plan};
