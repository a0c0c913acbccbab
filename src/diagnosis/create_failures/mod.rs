//! Why a controller's pods were never created.

mod denied;
mod limit_range;
mod quota_exceeded;
mod quota_needs_amounts;
mod rule;
mod suspended;

pub use rule::{Shortage, Subject};

use rule::CreateFailureRule;

use super::rule_table::rules;

rules! {
    CreateFailure: CreateFailureRule, Shortage<'_>;
    suspended::Suspended,
    quota_exceeded::QuotaExceeded,
    quota_needs_amounts::QuotaNeedsAmounts,
    limit_range::OutOfRange,
    denied::Denied,
}
