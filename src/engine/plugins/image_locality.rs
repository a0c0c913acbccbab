//! `ImageLocality`: favours nodes that already have the pod's images.

use std::borrow::Cow;

use super::scoring::percent;
use crate::cluster::NodeInfo;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, Scoring};
use crate::model::{Feature, Text};

pub const PLUGIN: Descriptor = Descriptor { score: Some(Scoring { score, title: "IMAGE" }), ..Descriptor::BLANK };

const SMALLEST: i64 = 23 << 20;
const LARGEST_PER_CONTAINER: i64 = 1000 << 20;

fn with_tag(image: &Text) -> Cow<'_, str> {
    let last_part = image.rsplit('/').next().unwrap_or_default();
    if last_part.contains(':') { Cow::Borrowed(image) } else { format!("{image}:latest").into() }
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of every scorer")]
fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let Context { cluster, pod, features, .. } = *context;
    let init = pod.spec.init_containers.iter().filter(|_| features.has(Feature::InitImagesScored));
    let containers: Vec<&Text> = pod.spec.containers.iter().chain(init).map(|container| &container.image).collect();
    let volumes = pod.spec.volumes.iter().filter_map(|volume| Some(&volume.image.as_ref()?.reference));
    let volumes = volumes.filter(|_| features.has(Feature::ImageVolumesScored));

    let extra = if features.has(Feature::ImageVolumesCountAsContainers) { volumes.clone().count() } else { 0 };
    let mut sums = vec![0_i64; nodes.len()];
    for image in containers.iter().copied().chain(volumes) {
        let Some(holders) = cluster.image(&with_tag(image)) else { continue };
        // An image that few nodes have counts for less, so that its pods don't all crowd onto those.
        let worth = (holders.size() as f64 * (holders.count() as f64 / cluster.nodes().len() as f64)) as i64;
        for (sum, _) in sums.iter_mut().zip(nodes).filter(|(_, node)| holders.include(node.name())) {
            *sum = sum.saturating_add(worth);
        }
    }
    let largest = LARGEST_PER_CONTAINER * i64::try_from((containers.len() + extra).max(1)).unwrap_or(1);
    let score = |sum: i64| percent(sum.clamp(SMALLEST, largest) - SMALLEST, largest - SMALLEST);
    Some(sums.into_iter().map(score).collect())
}
