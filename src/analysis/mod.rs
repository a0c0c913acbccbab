//! Questions about a snapshot, answered as plain data.

pub mod capacity;
pub mod diagnosis;
pub mod fixes;
pub mod matrix;
mod node_set;
pub mod overview;
mod recall;
pub mod risks;
pub mod spread;
pub mod taints;
pub mod target;
pub mod tenants;
pub mod uncreated;
pub mod whatif;

pub use node_set::NodeSet;
pub use recall::Recall;
