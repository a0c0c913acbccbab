//! `VolumeZone`: the zone and region labels on volumes from before node affinity.

use super::volumes::volume_filter;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, PreFilter};
use crate::engine::filter::Prepared;
use crate::engine::reason::{PvcFault, Reason};
use crate::model::{BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, Text, ZONE_LABEL};

pub const PLUGIN: Descriptor =
    Descriptor { filter: Some(volume_filter(prepare, PreFilter::Optional, &["volume zone"])), ..Descriptor::BLANK };

/// Each label, with the one that a node may carry in its place.
const LABELS: [(&str, &str); 4] = [
    (BETA_ZONE_LABEL, ZONE_LABEL),
    (BETA_REGION_LABEL, REGION_LABEL),
    (ZONE_LABEL, ZONE_LABEL),
    (REGION_LABEL, REGION_LABEL),
];

fn zones(value: &Text) -> impl Iterator<Item = &str> {
    value.split("__").map(str::trim)
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let objects = context.cluster.objects();
    let pod = context.pod;
    let mut rules = Vec::new();
    for source in pod.spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref()) {
        let claim = &source.claim_name;
        // A claim that is missing or unbound is for the other volume plugins to report.
        let Some(name) = objects.pvcs.get(&pod.key.sibling(claim)).and_then(|claim| claim.spec.volume_name.non_empty())
        else {
            continue;
        };
        let Some(volume) = objects.pvs.named(name) else {
            return Prepared::Reject(Reason::Pvc {
                claim: claim.clone(),
                fault: PvcFault::VolumeMissing { volume: name.clone() },
            });
        };
        for (key, stand_in) in LABELS {
            let value = volume.metadata.labels.get(key).filter(|value| zones(value).all(|zone| !zone.is_empty()));
            rules.extend(value.map(|value| (claim, key, stand_in, value)));
        }
    }
    if rules.is_empty() {
        return Prepared::Skip;
    }
    Prepared::check(move |node, reject| {
        let labels = node.labels();
        if !LABELS.iter().any(|(key, _)| labels.has(key)) {
            return;
        }
        for &(claim, key, stand_in, value) in &rules {
            if !labels.get(key).or_else(|| labels.get(stand_in)).is_some_and(|own| zones(value).any(|zone| own == zone))
            {
                reject(Reason::VolumeInOtherZone {
                    claim: claim.clone(),
                    key: Text::constant(key),
                    zones: value.clone(),
                });
            }
        }
    })
}
