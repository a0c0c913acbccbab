//! The changes that are to blame for all that is stuck.

use foldhash::HashMap;
use rayon::prelude::*;

use super::overview::Waiting;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::history::{Past, Trigger, triggers};
use crate::model::WorkloadId;
use crate::simulation::{CancelToken, Cancelled};

pub type Blame = HashMap<WorkloadId, Vec<Trigger>>;

pub fn for_all<'a>(
    cluster: &Cluster,
    profiles: &Profiles,
    past: &Past,
    workloads: impl IntoIterator<Item = &'a Waiting>,
    token: &CancelToken,
) -> Result<Blame, Cancelled> {
    let stuck = workloads.into_iter().filter(|waiting| waiting.stuck_count() > 0);
    let waits: Vec<_> = stuck.filter_map(|waiting| Some((&waiting.id, waiting.since()?))).collect();
    waits.into_par_iter().map(|wait| Ok((wait.0.clone(), triggers(cluster, profiles, past, wait, token)?))).collect()
}

pub fn for_one(
    cluster: &Cluster,
    profiles: &Profiles,
    past: &Past,
    id: &WorkloadId,
    token: &CancelToken,
) -> Result<Vec<Trigger>, Cancelled> {
    let oldest = cluster.pods_of(id).filter(|pod| pod.is_waiting()).min_by_key(|pod| (pod.node.is_some(), pod.created));
    let refused = cluster.missing_pods().into_iter().filter(|missing| missing.workload == *id);
    match refused.filter_map(|missing| missing.since).chain(oldest.and_then(|pod| pod.created)).min() {
        Some(since) => triggers(cluster, profiles, past, (id, since), token),
        None => Ok(Vec::new()),
    }
}
