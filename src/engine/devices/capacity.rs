//! What a request takes of a device's capacities.

use crate::model::{Device, DeviceAsk, DeviceCapacity, Quantity, RequestPolicy, TextMap};

/// Of each of them. `None` if the device lacks one that is asked for, or its policy allows no such amount.
pub fn consumption(ask: &DeviceAsk, device: &Device) -> Option<TextMap<Quantity>> {
    let requests = &ask.capacity.requests;
    if !requests.keys().all(|name| device.capacity.has(name)) {
        return None;
    }
    device.capacity.iter().map(|(name, own)| Some((name.clone(), taken(own, requests.get(name).copied())?))).collect()
}

fn taken(capacity: &DeviceCapacity, asked: Option<Quantity>) -> Option<Quantity> {
    let policy = capacity.request_policy.as_ref();
    match (asked, policy) {
        (None, _) => Some(policy.and_then(|policy| policy.default).unwrap_or(capacity.value)),
        (Some(asked), Some(RequestPolicy { valid_range: Some(range), .. })) => {
            let above = asked.minus(range.min).units().max(0).unsigned_abs();
            let step = range.step.map_or(1, Quantity::units).max(1).unsigned_abs();
            let amount = range.min.plus(Quantity::from_units(above.checked_next_multiple_of(step)?.try_into().ok()?));
            range.max.is_none_or(|max| amount <= max).then_some(amount)
        }
        (Some(asked), Some(RequestPolicy { valid_values, .. })) if !valid_values.is_empty() => {
            valid_values.iter().copied().filter(|value| *value >= asked).min()
        }
        (Some(asked), _) => Some(asked),
    }
}

/// Whether the device has room for all these shares together.
pub fn has_room<'a>(device: &Device, shares: &(impl Iterator<Item = &'a TextMap<Quantity>> + Clone)) -> bool {
    device.capacity.iter().all(|(name, capacity)| {
        let amounts = shares.clone().filter_map(|share| share.get(name).copied());
        amounts.fold(Quantity::ZERO, Quantity::plus) <= capacity.value
    })
}
