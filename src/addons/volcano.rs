//! Volcano, a scheduler of gangs.

use super::addon::Addon;

pub const ADDON: Addon = Addon {
    gate_domain: Some("scheduling.volcano.sh"),
    scheduler_gists: &[
        ("once minavailable is satisfied", "fits, but waits for its gang"),
        ("tasks in gang unschedulable", "its gang doesn't fit as a whole"),
        ("queue resource quota insufficient", "its queue is over quota"),
    ],
    ..Addon::named("Volcano")
};
