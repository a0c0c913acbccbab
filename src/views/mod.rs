//! Questions about a snapshot, answered as plain data.

pub mod blame;
pub mod capacity;
pub mod check;
pub mod counsel;
pub mod drain;
pub mod events;
pub mod foremost;
pub mod matrix;
pub mod node_pods;
pub mod overview;
pub mod progress;
pub mod queues;
pub mod rebalance;
pub mod risks;
pub mod spread;
pub mod stances;
pub mod taints;
pub mod target;
#[cfg(test)]
mod tests;
pub mod timeline;
pub mod triage;
pub mod urgency;
pub mod wanted;
pub mod waste;
