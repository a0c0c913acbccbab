//! What the volume plugins have in common.

use crate::cluster::Cluster;
use crate::engine::context::Context;
use crate::engine::descriptor::{FilterScope, Filtering, PreFilter, Reliance, Topic};
use crate::engine::filter::Prepared;
use crate::model::{Kind, Pod};

const WHEN_MISSING: &[&str] = &["persistentvolumeclaim", "persistentvolume \""];

/// They stand or fall together: each follows the pod's claims to their volumes.
pub const fn volume_filter(
    prepare: for<'a> fn(&Context<'a>) -> Prepared<'a>,
    pre_filter: PreFilter,
    phrases: &'static [&'static str],
) -> Filtering {
    let wakes_on = &[
        Kind::Node,
        Kind::Pod,
        Kind::Pvc,
        Kind::Pv,
        Kind::StorageClass,
        Kind::CsiNode,
        Kind::StorageCapacity,
        Kind::Attachment,
    ];
    Filtering { prepare, pre_filter, scope: FilterScope::Cluster, topic: Topic::Volume, reads, wakes_on, phrases }
}

fn reads(cluster: &Cluster, pod: &Pod) -> Vec<(Kind, Reliance)> {
    if pod.claims().next().is_none() {
        return Vec::new();
    }
    let essential = Reliance::Essential { when_missing: WHEN_MISSING };
    let mut kinds = vec![(Kind::Pvc, essential)];
    for claim in pod.claims().filter_map(|key| cluster.objects().pvcs.get(&key)) {
        if !claim.spec.volume_name.is_empty() {
            kinds.push((Kind::Pv, essential));
        } else if claim.class().is_some() {
            kinds.push((Kind::StorageClass, essential));
        }
    }
    let optional = [Kind::Pv, Kind::CsiNode, Kind::CsiDriver, Kind::StorageCapacity, Kind::Attachment];
    kinds.extend(optional.map(|kind| (kind, Reliance::Optional)));
    kinds
}
