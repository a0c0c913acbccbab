//! Words and formats for what the analysis found.

pub mod plans;
