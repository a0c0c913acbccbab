//! The pools of whichever autoscaler has them.

use super::addon::{Edited, Growth};
use super::autoscaling::{NewNode, PoolEdit, PoolLoad};
use super::clouds;
use super::table::{ADDONS, autoscalers};
use crate::cluster::Cluster;
use crate::model::{Node, Object, Text};

pub fn pools(cluster: &Cluster) -> Vec<PoolLoad> {
    autoscalers().flat_map(|autoscaler| (autoscaler.pools)(cluster)).collect()
}

/// Whether an autoscaler that is in sight decides how many such nodes there are.
pub fn is_autoscaled(cluster: &Cluster, node: &Node) -> bool {
    autoscalers().any(|autoscaler| (autoscaler.manages)(cluster, node))
}

/// How to get `more` nodes like this one. They must be in one zone if `needs_zone`.
pub fn growth(cluster: &Cluster, like: &Node, more: usize, needs_zone: bool) -> Option<Growth> {
    let of_addon =
        ADDONS.iter().find_map(|addon| Some(addon.grow_pool?(like.labels().get(addon.pool_label?)?, like, more)));
    of_addon.or_else(|| clouds::growth(cluster, like, more, needs_zone))
}

/// `None` if there is no such pool.
pub fn edit_pool(cluster: &Cluster, pool: &Text, edit: &PoolEdit) -> Option<Edited> {
    autoscalers().find_map(|autoscaler| (autoscaler.edit)(cluster, pool, edit))
}

/// The object in which an autoscaler counts its nodes, as it is once this one is ready.
pub fn count_arrival(cluster: &Cluster, node: &NewNode) -> Option<Object> {
    autoscalers().find_map(|autoscaler| (autoscaler.count_arrival)(cluster, node))
}
