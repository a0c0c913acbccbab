//! The snapshot of a cluster, with its indexes. A clone is cheap, and changing it leaves the original as it was.

mod admission;
mod autoscaling;
mod bounded_map;
mod by_labels;
mod coverage;
mod custom;
mod delta;
mod derived;
mod devices;
mod groups;
mod history;
mod images;
mod label_index;
mod lookups;
mod missing_pods;
mod node_classes;
mod node_info;
mod node_list;
mod node_set;
mod origin;
mod ownership;
mod placed;
mod policies;
mod remember;
mod revisions;
mod selector_index;
mod snapshot;
mod taint_index;
#[cfg(test)]
mod tests;
mod volumes;

pub use admission::{default_pod, unmerge_label_keys};
pub use autoscaling::Autoscaling;
pub use bounded_map::BoundedMap;
pub use coverage::Gap;
pub use delta::{Change, Delta};
pub use history::{EndedWait, History, POLICY_KINDS, Record};
pub use missing_pods::MissingPods;
pub use node_classes::NodeClass;
pub use node_info::{NodeInfo, PodInfo};
pub use node_list::NodeSummary;
pub use node_set::NodeSet;
pub use revisions::Revision;
pub use snapshot::Cluster;
pub use volumes::FreeVolumes;
