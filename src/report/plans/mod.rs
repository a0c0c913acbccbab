//! The wording of simulations, fixes and risks. Lines are plain strings, for the reports and the dashboard alike.

mod commands;
mod costs;
mod diff;
mod fix_text;
pub mod fixes;
mod kubectl;
mod operations;
pub mod risks;
pub mod trace;
pub mod whatif;

pub use fix_text::FixText;
pub use kubectl::quoted;
