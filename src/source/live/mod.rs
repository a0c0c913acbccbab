//! Reading an API server. Every request is a GET, made in [`connection`], for a kind in the table,
//! the version or discovery.

mod backoff;
mod clock;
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
mod probe;
mod protobuf;
mod query;
mod reply;
mod session;
mod transport;
mod update;
mod watch;

pub use clock::Clock;
pub use error::Error;
pub use kubeconfig::{contexts, without_login};
pub use options::{Options, Overrides, Secret};
pub use session::{Following, Session};
pub use update::{Subject, Trouble, Update};
