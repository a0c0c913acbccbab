//! Queues, who holds their quota, and who waits for it.

mod json;
mod text;

pub use json::{GroupJson, json};
pub use text::{LEGEND, amounts, bar, document, holders, line_in_full, next_up, tally, title};
