//! All background work: keeping the snapshot current, and answering questions about it.

mod access;
pub mod live;
mod manifests;
mod query;
pub mod questions;
mod simulate;
mod snapshot;
mod view;
mod workers;

pub use access::Access;
pub use manifests::read_manifests_into;
pub use query::{Answer, Answers, Pace, Query, Question, Shared};
pub use simulate::{Simulated, SimulationRequest};
pub use snapshot::{Link, Snapshot};
pub use view::{Memory, View};
pub use workers::Workers;
