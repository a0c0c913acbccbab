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

pub fn for_all(
    cluster: &Cluster,
    profiles: &Profiles,
    past: &Past,
    workloads: &[Waiting],
    token: &CancelToken,
) -> Result<Blame, Cancelled> {
    let stuck = workloads.par_iter().filter(|waiting| waiting.stuck_count() > 0);
    let waits = stuck.filter_map(|waiting| Some((&waiting.id, waiting.since()?)));
    waits.map(|wait| Ok((wait.0.clone(), triggers(cluster, profiles, past, wait, token)?))).collect()
}

pub fn for_one(
    cluster: &Cluster,
    profiles: &Profiles,
    id: &WorkloadId,
    token: &CancelToken,
) -> Result<Vec<Trigger>, Cancelled> {
    let oldest = cluster.pods_of(id).filter(|pod| pod.is_waiting()).min_by_key(|pod| (pod.node.is_some(), pod.created));
    let refused = cluster.missing_pods().into_iter().filter(|missing| missing.workload == *id);
    match refused.filter_map(|missing| missing.since).chain(oldest.and_then(|pod| pod.created)).min() {
        Some(since) => triggers(cluster, profiles, &Past::of(cluster), (id, since), token),
        None => Ok(Vec::new()),
    }
}
