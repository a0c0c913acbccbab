//! Reading an API server. Every request is a GET, made in [`connection`], for a kind in the table,
//! the version or discovery.

mod backoff;
mod config_maps;
mod connection;
mod discovery;
mod error;
mod follow;
mod heartbeat;
mod kubeconfig;
mod list;
mod login;
mod lookups;
mod metrics;
mod options;
mod placements;
mod protobuf;
mod query;
mod reply;
mod session;
mod update;
mod watch;

pub use error::Error;
pub use kubeconfig::contexts;
pub use options::Options;
pub use session::{Following, Session};
pub use update::{Subject, Trouble, Update};
