//! For each kind of near miss, one way past each of its blockers.

use itertools::Itertools;

use super::nodes;
use crate::fixes::blockers::{self, Blocker, NearMiss};
use crate::fixes::candidate::Candidate;
use crate::fixes::case::{Case, FilterFailure};
use crate::model::OrderedBy;

const MAX_GROUPS: usize = 24;
const MAX_PER_GROUP: usize = 12;

pub fn candidates(case: &Case<'_>, ways_past: fn(&FilterFailure<'_>) -> Vec<Candidate>) -> Vec<Candidate> {
    let groups = blockers::groups(case.evaluation);
    let mut all = Vec::new();
    for group in groups.iter().filter(|group| !is_far_fetched(group)).take(MAX_GROUPS) {
        let nearest = group.nodes[0];
        let ways = group.blockers.iter().map(|blocker| {
            let reasons = case.reasons(nearest).filter(|reason| blockers::blocker(reason) == *blocker).collect();
            ways_past(&FilterFailure { case, group, blocker, node: case.node(nearest), reasons })
        });
        let combined =
            ways.multi_cartesian_product().filter_map(|ways| ways.into_iter().reduce(|all, next| all.and(&next)));
        all.extend(combined.ordered_by(Candidate::rank).take(MAX_PER_GROUP));
    }
    all.extend(nodes::additions(case, &groups));
    all
}

/// Nobody mends a broken node in order to then move a workload onto it.
fn is_far_fetched(group: &NearMiss<'_>) -> bool {
    let has = |is_it: fn(&Blocker<'_>) -> bool| group.blockers.iter().any(is_it);
    has(|blocker| matches!(blocker, Blocker::Trouble(_)))
        && has(|blocker| !matches!(blocker, Blocker::Trouble(_) | Blocker::Cordon))
}
