//! The Kubernetes objects that unpend reads, cut down to the fields it uses.
//!
//! Field names follow the API, so most types decode from its JSON and encode back to it as they are.

mod affinity;
mod devices;
mod event;
mod features;
mod labels;
mod meta;
mod metrics;
mod node;
mod object;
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

pub use affinity::*;
pub use devices::*;
pub use event::*;
pub use features::*;
pub use labels::*;
pub use meta::*;
pub use node::*;
pub use object::*;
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

/// Declares structs that mirror a part of the API: camel-case names, every field optional on the wire, compared by value.
macro_rules! api_structs {
    ($($(#[$meta:meta])* $visibility:vis struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$meta])*
        $visibility struct $name { $($fields)* }
    )*};
}

/// Declares enums that mirror one of the API's string constants.
macro_rules! api_enums {
    ($($(#[$meta:meta])* $visibility:vis enum $name:ident { $($variants:tt)* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
        $(#[$meta])*
        $visibility enum $name { $($variants)* }
    )*};
}

pub(crate) use {api_enums, api_structs};
