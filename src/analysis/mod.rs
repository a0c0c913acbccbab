//! Questions about a snapshot, answered as plain data.

pub mod diagnosis;
pub mod fixes;
pub mod matrix;
mod node_set;
pub mod overview;
pub mod risks;
pub mod target;
pub mod uncreated;
pub mod whatif;

pub use node_set::NodeSet;
