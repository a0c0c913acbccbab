//! The arithmetic that scoring plugins share.

use crate::cluster::NodeInfo;
use crate::model::Resource;

pub const MAX_SCORE: i64 = 100;

/// Scales so that the largest becomes 100.
pub fn relative_to_largest(mut scores: Vec<i64>) -> Vec<i64> {
    if let Some(largest) = scores.iter().copied().max().filter(|largest| *largest > 0) {
        for score in &mut scores {
            *score = MAX_SCORE * *score / largest;
        }
    }
    scores
}

/// `part` as a whole percentage of a positive `whole`, rounded down.
pub fn percent(part: i64, whole: i64) -> i64 {
    part.checked_mul(MAX_SCORE)
        .map_or_else(|| (i128::from(part) * 100 / i128::from(whole)) as i64, |scaled| scaled / whole)
}

/// The node's allocatable amount, unless scoring leaves the resource out there.
pub fn scored_capacity(resource: &Resource, request: i64, node: &NodeInfo) -> Option<i64> {
    let unasked = matches!(resource, Resource::Scalar(_)) && request == 0;
    Some(node.allocatable.get(resource)).filter(|capacity| *capacity > 0 && !unasked && *resource != Resource::Pods)
}
