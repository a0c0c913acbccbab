//! What add-ons mean by the labels and taints that they put on nodes.

use super::table::ADDONS;
use crate::model::{Node, Taint, Text};

pub fn pool_of(node: &Node) -> Option<Text> {
    let labelled = ADDONS.iter().find_map(|addon| node.labels().get(addon.pool_label?));
    labelled.cloned().or_else(|| node.providers_pool())
}

/// Whether an add-on sets the label to a fact about the machine.
pub fn sets_label(key: &str) -> bool {
    ADDONS.iter().any(|addon| (addon.sets_label)(key))
}

/// Whether the taint reports a passing state, as opposed to reserving the node.
pub fn is_transient(taint: &Taint) -> bool {
    taint.reports_node_state() || ADDONS.iter().any(|addon| (addon.sets_taint)(&taint.key))
}

/// What an add-on's taint says about its node, to follow `is` or `are`.
pub fn taint_state(taint: &Taint) -> Option<&'static str> {
    let mut states = ADDONS.iter().flat_map(|addon| addon.taint_states);
    states.find(|(key, _)| taint.key == *key).map(|(_, state)| *state)
}
