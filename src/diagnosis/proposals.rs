//! Asking the rules what is worth simulating.

use std::sync::Arc;

use super::obstacles::Obstacle;
use super::remarks::Remark;
use super::scale_up;
use super::waits::Wait;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::fixes::Impact;
use crate::fixes::proposers::{controller, near_misses};
use crate::fixes::remedies::Rollback;
use crate::fixes::{self, Advice, Candidate, Case, FilterFailure, Thoroughness};
use crate::history::Rollout;
use crate::model::Pod;
use crate::simulation::{CancelToken, Cancelled};

/// Fixes for the workload of `pod`, aimed at what stops that pod.
pub fn advise(
    cluster: &Cluster,
    profiles: &Profiles,
    pod: &Arc<Pod>,
    thoroughness: Thoroughness,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    fixes::search(cluster, profiles, pod, propose, thoroughness, token)
}

fn propose(case: &Case<'_>) -> Vec<Candidate> {
    if let Some(all) = Wait::PROPOSERS.iter().find_map(|propose| propose(case)) {
        return all;
    }
    let mut all = Vec::from_iter(rollback(case));
    all.extend(scale_up::propose(case));
    all.extend(Remark::PROPOSERS.iter().flat_map(|propose| propose(case)));
    all.extend(controller::candidates(case));
    all.extend(near_misses::candidates(case, ways_past));
    all
}

fn rollback(case: &Case<'_>) -> Option<Candidate> {
    let rollout = Rollout::under_way(case.cluster, case.workload, Some(case.pod), case.pod.created)?;
    Some(Candidate::new(Impact::Correction, Rollback::of(case.cluster, case.workload, rollout)?))
}

fn ways_past(failure: &FilterFailure<'_>) -> Vec<Candidate> {
    Obstacle::PROPOSERS.iter().flat_map(|propose| propose(failure)).collect()
}
