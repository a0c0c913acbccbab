//! The Kubernetes objects that unpend reads, cut down to the fields it uses.
//!
//! Field names follow the API, so most types decode from its JSON and encode back to it as they are.

mod affinity;
mod api;
pub mod custom;
mod devices;
mod event;
mod features;
mod kinds;
mod labels;
pub(crate) mod macros;
mod manifests;
mod meta;
mod metrics;
mod node;
mod object_table;
mod order;
mod pod;
mod pod_spec;
mod policy;
mod quantity;
mod requests;
mod resources;
mod storage;
mod taints;
mod text;
mod workload;
mod workload_id;
mod workload_kind;

pub use affinity::*;
pub use api::*;
pub use devices::*;
pub use event::*;
pub use features::*;
pub use kinds::*;
pub use labels::*;
pub(crate) use macros::*;
pub use manifests::*;
pub use meta::*;
pub use node::*;
pub use order::{OrderBy, OrderedBy};
pub use pod::*;
pub use pod_spec::*;
pub use policy::*;
pub use quantity::*;
pub use requests::*;
pub use resources::*;
pub use storage::*;
pub use taints::*;
pub use text::*;
pub use workload::*;
pub use workload_id::*;
pub use workload_kind::*;
