//! How a Deployment shares a new number of replicas out among its ReplicaSets, in mid-rollout or while it is paused.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::model::OrderedBy;

/// `sizes` are those of the sets that have replicas, the oldest first. Together they get `allowed`, the replicas plus
/// the surge, which used to be `allowed_before`.
pub fn share_out(sizes: &mut [usize], allowed: usize, allowed_before: usize) {
    let signed = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
    let mut left = signed(allowed) - signed(sizes.iter().sum());
    let grows = left > 0;
    // The largest goes first. Among equals, the newest gains first and the oldest loses first.
    let order = (0..sizes.len())
        .ordered_by(|&index| (Reverse(sizes[index]), if grows { -signed(index) } else { signed(index) }));
    let order = order.collect_vec();
    let mut changes = vec![0; sizes.len()];
    for &index in &order {
        let share = (sizes[index] * allowed) as f64 / allowed_before.max(1) as f64;
        let change = share.round() as i64 - signed(sizes[index]);
        changes[index] = match left {
            0 => 0,
            _ if grows => change.min(left),
            _ => change.max(left),
        };
        left -= changes[index];
    }
    if let Some(&largest) = order.first() {
        changes[largest] += left;
    }
    for (size, change) in sizes.iter_mut().zip(changes) {
        *size = (signed(*size) + change).try_into().unwrap_or(0);
    }
}
