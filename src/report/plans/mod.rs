//! The wording of simulations, fixes and risks. Lines are plain strings, for the reports and the dashboard alike.

pub mod check;
mod check_fixes;
mod commands;
mod costs;
mod diff;
pub mod drain;
mod fix_text;
pub mod fixes;
mod kubectl;
mod operations;
pub mod rebalance;
pub mod risks;
pub mod trace;
pub mod whatif;

pub use commands::check as check_command;
pub use fix_text::FixText;
pub use kubectl::quoted;
