//! The panes, and the screens that open from them.

mod calm;
mod events;
mod fixes;
mod heat_map;
mod help;
mod layout;
mod listing;
mod node;
mod nodes;
mod nodes_order;
mod page;
mod pane;
mod pending;
mod pending_order;
mod pending_rows;
mod pod;
mod pod_story;
mod queues;
mod rebalance;
mod resolved;
mod risks;
mod risks_order;
mod rows;
mod spread;
mod suggestions;
mod taints;
mod timeline;
mod uncreated;
mod waste;
mod whatif;

pub use events::screen as events;
pub use fixes::FixesScreen;
pub use help::help;
pub use node::NodeScreen;
pub use pod::PodScreen;
pub use suggestions::steps_for;
pub use whatif::PANE as WHAT_IF;

use crate::addons::has_queues;
use crate::cluster::Cluster;
use crate::config::PaneSpec;

/// In the order of the tabs.
pub const PANES: &[pane::Pane] =
    &[pending::PANE, nodes::PANE, taints::PANE, spread::PANE, whatif::PANE, risks::PANE, timeline::PANE, queues::PANE];

/// Those that have a tab. The last has one only where there are queues.
pub fn shown(cluster: &Cluster) -> &'static [pane::Pane] {
    &PANES[..PANES.len() - usize::from(!has_queues(cluster))]
}

/// What the config file may name.
pub fn pane_specs() -> Vec<PaneSpec> {
    PANES.iter().map(|pane| pane.spec).collect()
}
