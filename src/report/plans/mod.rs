//! The wording of simulations, fixes and risks. Lines are plain strings, for the reports and the dashboard alike.

pub mod trace;
pub mod whatif;
