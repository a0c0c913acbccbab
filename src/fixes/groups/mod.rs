//! Fixes for a job that waits in a queue, or for its whole gang.

mod levers;
mod search;

pub use search::{group_searches, search_for_group};
