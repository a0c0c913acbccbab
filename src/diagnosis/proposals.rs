//! Asking the rules what is worth simulating.

use std::sync::Arc;

use super::obstacles::Obstacle;
use super::remarks::Remark;
use super::scale_up;
use super::waits::Wait;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::fixes::proposers::{controller, near_misses};
use crate::fixes::{self, Advice, Candidate, Case, FilterFailure};
use crate::model::Pod;
use crate::simulation::{CancelToken, Cancelled};

/// Fixes for the workload of `pod`, aimed at what stops that pod.
pub fn advise(
    cluster: &Cluster,
    profiles: &Profiles,
    pod: &Arc<Pod>,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    fixes::search(cluster, profiles, pod, propose, token)
}

fn propose(case: &Case<'_>) -> Vec<Candidate> {
    if let Some(all) = Wait::PROPOSERS.iter().find_map(|propose| propose(case)) {
        return all;
    }
    let mut all = scale_up::propose(case);
    all.extend(Remark::PROPOSERS.iter().flat_map(|propose| propose(case)));
    all.extend(controller::candidates(case));
    all.extend(near_misses::candidates(case, ways_past));
    all
}

fn ways_past(failure: &FilterFailure<'_>) -> Vec<Candidate> {
    Obstacle::PROPOSERS.iter().flat_map(|propose| propose(failure)).collect()
}
