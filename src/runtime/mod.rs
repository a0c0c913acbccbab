//! All background work: keeping the snapshot current, and answering questions about it.

pub mod live;
mod manifests;
mod query;
mod snapshot;
mod workers;

pub use manifests::read_manifests_into;
pub use query::{Answer, Focus, Memory, Query, Shared, SimulationRequest, View};
pub use snapshot::{Link, Snapshot};
pub use workers::Workers;
