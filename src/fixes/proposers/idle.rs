//! Candidates that take back what a neighbour asks for and doesn't use.

use std::cmp::Reverse;

use itertools::Itertools;

use super::requests::Lack;
use crate::cluster::NodeInfo;
use crate::fixes::candidate::Candidate;
use crate::fixes::case::Case;
use crate::fixes::impact::Impact;
use crate::fixes::remedies::TrimIdle;
use crate::fixes::sizing::{Sizing, can_be_trimmed};
use crate::model::OrderedBy;

/// Only the largest can free enough, and sizing each takes a look at all of its pods.
const MAX_LOOKED_AT: usize = 3;

/// For the one workload on the node that frees enough with the fewest pods replaced.
pub fn trim_neighbour(case: &Case<'_>, node: &NodeInfo, lacking: &[Lack<'_>]) -> Option<Candidate> {
    let (cluster, first) = (case.cluster, lacking.first()?);
    if cluster.objects().pod_metrics.is_empty() {
        return None;
    }
    let others = node.pod_infos().iter().filter(|info| can_be_trimmed(&info.pod) && !case.is_own(&info.pod));
    let by_size = others
        .ordered_by(|info| Reverse(info.resources.requests.get(first.resource)))
        .map(|info| &info.pod)
        .collect_vec();
    let trims = by_size.iter().unique_by(|pod| &pod.owner).take(MAX_LOOKED_AT).filter_map(|pod| {
        let id = cluster.workload_of(pod);
        // An HPA scales on the share of its requests that is used, and a VPA would overrule the template.
        let is_free =
            cluster.hpa_of(&id).is_none() && pod.spec.marks.vpa.is_empty() && cluster.pods_of(&id).all(|own| own.ready);
        let mut sizing = Sizing::of(cluster, &id).filter(|_| is_free)?;
        sizing.cuts.retain(|cut| lacking.iter().any(|lack| *lack.resource == cut.resource));
        let here = i64::try_from(by_size.iter().filter(|own| own.owner == pod.owner).count()).ok()?;
        let is_enough = |lack: &Lack<'_>| {
            sizing.saving(lack.resource).saturating_mul(here).saturating_add(lack.free) >= lack.request
        };
        lacking.iter().all(is_enough).then(|| (cluster.pods_of(&id).count(), TrimIdle::new(cluster, pod, sizing)))
    });
    trims.min_by_key(|(pods, _)| *pods).map(|(_, trim)| Candidate::new(Impact::Concession, trim))
}
