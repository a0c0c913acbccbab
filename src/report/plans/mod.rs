//! The wording of simulations, fixes and risks. Lines are plain strings, for the reports and the dashboard alike.

mod commands;
mod costs;
pub mod fixes;
pub mod risks;
pub mod trace;
pub mod whatif;
