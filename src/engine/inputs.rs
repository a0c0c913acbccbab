//! The kinds that a verdict rests on, and what follows where they can't be seen.

use super::descriptor::{Filtering, Reliance};
use super::plugins::Plugin;
use crate::cluster::{Cluster, Gap};
use crate::model::{Kind, Pod};

fn filters() -> impl Iterator<Item = &'static Filtering> {
    Plugin::ALL.iter().filter_map(|plugin| plugin.filtering())
}

/// The kinds beside nodes and pods that some filter reads for this pod.
pub fn inputs(cluster: &Cluster, pod: &Pod) -> Vec<(Kind, Reliance)> {
    filters().flat_map(|filter| (filter.reads)(cluster, pod)).collect()
}

/// Whether the nodes, and the pods on them, are there to run the engine on.
pub fn can_judge(cluster: &Cluster) -> bool {
    let coverage = &cluster.coverage;
    coverage.gap(Kind::Node).is_none() && !coverage.awaits(Kind::Pod)
}

/// Whether all has arrived that the verdict on this pod rests on. Other kinds may still be loading.
pub fn can_judge_pod(cluster: &Cluster, pod: &Pod) -> bool {
    let coverage = &cluster.coverage;
    let awaits_input = || inputs(cluster, pod).iter().any(|(kind, _)| coverage.awaits(*kind));
    can_judge(cluster) && !(coverage.is_loading() && awaits_input())
}

/// Whether the plugin would only report objects as missing because unpend can't see them.
pub(super) fn is_blind(plugin: Plugin, cluster: &Cluster, pod: &Pod) -> bool {
    let is_hidden = |(kind, reliance): &(Kind, Reliance)| {
        let Reliance::Essential { when_missing } = reliance else { return false };
        // Files without any claims may be complete. They aren't if the scheduler itself got past the pod's claims.
        let is_left_out = || {
            let said = pod.status().scheduled.as_ref().map(|condition| condition.message.to_lowercase());
            said.is_some_and(|said| !when_missing.iter().any(|phrase| said.contains(phrase)))
        };
        cluster.coverage.is_blind_to(*kind) || (cluster.coverage.gap(*kind) == Some(&Gap::NotInFiles) && is_left_out())
    };
    plugin.filtering().is_some_and(|filter| (filter.reads)(cluster, pod).iter().any(is_hidden))
}

/// The kinds whose changes can alter how many nodes give one of the scheduler's reasons. There are none for a reason
/// that no built-in plugin gives.
pub fn kinds_behind(reason: &str) -> impl Iterator<Item = Kind> {
    let givers = filters().filter(move |filter| filter.phrases.iter().any(|phrase| reason.contains(phrase)));
    givers.flat_map(|filter| filter.wakes_on.iter().copied())
}

/// Whether a change to an object of this kind can alter some filter's answer.
pub fn wakes_a_filter(kind: Kind) -> bool {
    filters().any(|filter| filter.wakes_on.contains(&kind))
}
