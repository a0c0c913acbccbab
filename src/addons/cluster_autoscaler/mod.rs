//! The cluster autoscaler, also as GKE and AKS run it.

mod events;
mod flags;
mod forecast;
mod groups;
mod scale_up;
mod template;

pub use groups::status_key;

use std::sync::Arc;

use flags::Flags;
use groups::{group_of, groups, status};

use super::addon::{Addon, Autoscaler, Growth};
use super::autoscaling::{Limit, Limited, NewNode, PoolEdit, PoolLoad};
use super::clouds;
use crate::cluster::Cluster;
use crate::model::{AutoscalerStatus, Kind, NodeGroup, Object, Text};

pub const ADDON: Addon = Addon {
    keeps_event: events::wrote,
    sets_taint: |key| key.ends_with("ClusterAutoscaler"),
    taint_states: &[("ToBeDeletedByClusterAutoscaler", "being scaled down")],
    autoscaler: Some(Autoscaler {
        identity: |_| forecast::IDENTITY,
        kind: Kind::AutoscalerStatus,
        shows_signs: |cluster| Flags::of(cluster).0.is_some(),
        forecast: forecast::forecast,
        pools,
        manages: |cluster, node| status(cluster).is_some_and(|(_, report)| group_of(report, node).is_some()),
        edit,
        count_arrival,
        wrote: events::wrote,
        node_coming: events::TRIGGERED,
        detail: events::detail,
        refusals: events::REFUSALS,
    }),
    ..Addon::named("the cluster autoscaler")
};

fn pools(cluster: &Cluster) -> Vec<PoolLoad> {
    let Some((_, report)) = status(cluster) else { return Vec::new() };
    let flags = Flags::of(cluster);
    let load = |group: &groups::Group<'_>| {
        let NodeGroup { name, health, scale_up } = group.status;
        let backoff =
            (scale_up.status == "Backoff").then(|| format!("backing off: {}", scale_up.backoff_info.error_message));
        PoolLoad {
            name: name.clone(),
            nodes: health.node_counts.registered.total,
            limits: vec![Limit::on_nodes(health.cloud_provider_target, health.max_size)],
            in_flight: forecast::in_flight(group, flags).collect(),
            trouble: backoff.or_else(|| (health.status == "Unhealthy").then(|| "unhealthy".to_owned())),
        }
    };
    groups(cluster, report).iter().map(load).collect()
}

/// The cloud's command for it.
pub fn raise_maximum(cluster: &Cluster, name: &Text, max: i64) -> Option<Growth> {
    let group = groups(cluster, status(cluster)?.1).into_iter().find(|group| group.status.name == *name)?;
    clouds::maximum(name, &group.nodes.first()?.node, group.status.health.min_size, max)
}

/// The status with one group changed.
fn with_group(cluster: &Cluster, name: &Text, change: impl FnOnce(&mut NodeGroup)) -> Option<Object> {
    let mut status = AutoscalerStatus::clone(status(cluster)?.0);
    let mut groups = status.report.as_mut()?.node_groups.iter_mut();
    change(groups.find(|group| group.name == *name || name == groups::short_name(group))?);
    Some(Object::AutoscalerStatus(Arc::new(status)))
}

fn edit(cluster: &Cluster, name: &Text, edit: &PoolEdit) -> Option<Result<Object, String>> {
    let max =
        if let PoolEdit::Limit(Limited::Nodes, Some(max)) = edit { usize::try_from(max.units()).ok() } else { None };
    let changed = with_group(cluster, name, |group| group.health.max_size = max.unwrap_or(group.health.max_size))?;
    Some(
        max.map(|_| changed)
            .ok_or_else(|| "of a node group only the maximum can be changed, as in: limit nodes=10".to_owned()),
    )
}

fn count_arrival(cluster: &Cluster, node: &NewNode) -> Option<Object> {
    with_group(cluster, &node.pool, |group| {
        let health = &mut group.health;
        let has_joined = node.in_flight.as_ref().is_some_and(|own| !own.name.is_empty());
        health.cloud_provider_target = health.cloud_provider_target.saturating_add(node.in_flight.is_none().into());
        let registered = &mut health.node_counts.registered;
        registered.ready = registered.ready.saturating_add(1);
        registered.total = registered.total.saturating_add((!has_joined).into());
    })
}
