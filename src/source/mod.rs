//! Where objects come from: an API server, or files.

mod assumptions;
pub mod files;
pub mod instance_types;
pub mod live;
pub mod scheduler_config;
pub mod wire;

pub use assumptions::Assumptions;
