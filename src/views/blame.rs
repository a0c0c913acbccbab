//! The changes that are to blame for all that is stuck.

use foldhash::HashMap;
use rayon::prelude::*;

use super::overview::Waiting;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::history::{Past, Trigger, triggers};
use crate::model::{Time, WorkloadId};
use crate::simulation::{CancelToken, Cancelled};

pub type Blame = HashMap<WorkloadId, Vec<Trigger>>;

/// For the first `max` that are stuck.
pub fn for_all<'a>(
    cluster: &Cluster,
    profiles: &Profiles,
    past: &Past,
    workloads: impl IntoIterator<Item = &'a Waiting>,
    max: usize,
    token: &CancelToken,
) -> Result<Blame, Cancelled> {
    let stuck = workloads.into_iter().filter(|waiting| waiting.stuck_count() > 0).take(max);
    let waits: Vec<_> = stuck.map(|waiting| (&waiting.id, waiting.since())).collect();
    let blame = |(id, since): (&WorkloadId, Option<Time>)| {
        let found = since.map(|since| triggers(cluster, profiles, past, (id, since), token));
        Ok((id.clone(), found.transpose()?.unwrap_or_default()))
    };
    waits.into_par_iter().map(blame).collect()
}

/// The same by name, on one core.
pub fn for_each(
    cluster: &Cluster,
    profiles: &Profiles,
    ids: &[WorkloadId],
    token: &CancelToken,
) -> Result<Blame, Cancelled> {
    let (past, missing) = (Past::of(cluster), cluster.missing_pods());
    let blame = |id: &WorkloadId| {
        let waiting = cluster.pods_of(id).filter(|pod| pod.is_waiting());
        let oldest = waiting.min_by_key(|pod| (pod.node.is_some(), pod.created)).and_then(|pod| pod.created);
        let refused = missing.iter().filter(|own| own.workload == *id).filter_map(|own| own.since);
        let found = refused.chain(oldest).min().map(|since| triggers(cluster, profiles, &past, (id, since), token));
        Ok((id.clone(), found.transpose()?.unwrap_or_default()))
    };
    ids.iter().map(blame).collect()
}
