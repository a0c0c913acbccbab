//! What a queue or a gang scheduler adds to a diagnosis: that the job waits its turn, or why its turn never comes.

mod rule;
pub mod words;

pub use rule::{ENTRIES, InQueue, QUEUED};
