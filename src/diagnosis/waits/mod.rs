//! Why a pod has no node.

mod awaiting_victims;
mod binding;
mod blocked;
mod gated;
mod neglected;
mod other_scheduler;
mod provisioning;
mod queued;
mod rule;
mod turned_away;
mod unjudged;

pub use gated::GATED;
pub use rule::{Facts, Unplaced, is_overdue};

use rule::WaitRule;

use super::rule_table::rules;
use crate::fixes::{Candidate, Case};

rules! {
    Wait: WaitRule, Unplaced<'_>, fn(&Case<'_>) -> Option<Vec<Candidate>>;
    gated::Gated,
    other_scheduler::OtherScheduler,
    unjudged::Unjudged,
    awaiting_victims::AwaitingVictims,
    blocked::Blocked,
    provisioning::AwaitingVolume,
    binding::Binding,
    turned_away::TurnedAway,
    neglected::Neglected,
    queued::Queued,
}
