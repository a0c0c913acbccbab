//! Requests as a person would write them.

use crate::model::{Container, Resource};
use crate::simulation::Amount;

pub const MI: i64 = 1 << 20;

pub fn request(container: &Container, resource: &Resource, amount: i64) -> Amount {
    Amount {
        container: Some(container.name.clone()),
        is_limit: false,
        resource: resource.name().into(),
        quantity: resource.quantity_of(amount),
    }
}

/// Down to an amount that a person would write.
pub fn round(resource: &Resource, amount: i64) -> i64 {
    amount - amount % step(resource, amount)
}

pub fn round_up(resource: &Resource, amount: i64) -> i64 {
    let step = step(resource, amount);
    amount.saturating_add(step - 1) / step * step
}

fn step(resource: &Resource, amount: i64) -> i64 {
    const CPU_STEPS: [i64; 6] = [1000, 500, 100, 50, 10, 1];
    const BYTE_STEPS: [i64; 7] = [4096 * MI, 1024 * MI, 512 * MI, 256 * MI, 64 * MI, 16 * MI, MI];
    /// A step is at most this share of the amount.
    const PARTS: i64 = 4;

    let steps: &[i64] = if resource.is_bytes() { &BYTE_STEPS } else { &CPU_STEPS };
    steps.iter().copied().find(|step| amount / PARTS >= *step).unwrap_or(1)
}
