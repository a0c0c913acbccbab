//! Questions about a snapshot, answered as plain data.

pub mod fixes;
pub mod risks;
pub mod whatif;
