//! Why a controller's pods were never created.

mod denied;
mod limit_range;
mod no_controller;
mod pod_security;
mod quota_exceeded;
mod quota_needs_amounts;
mod quota_scope;
mod reference_missing;
mod rule;
mod suspended;
mod timed_out;
mod webhook_down;
mod webhooks;

pub use no_controller::is_controller_manager_down;
use rule::CreateFailureRule;
pub use rule::{Shortage, Subject};

use super::rule_table::rules;

rules! {
    CreateFailure: CreateFailureRule, Shortage<'_>;
    suspended::Suspended,
    no_controller::NoController,
    webhook_down::WebhookDown,
    quota_exceeded::QuotaExceeded,
    quota_needs_amounts::QuotaNeedsAmounts,
    quota_scope::QuotaScope,
    limit_range::OutOfRange,
    pod_security::PodSecurity,
    reference_missing::ReferenceMissing,
    timed_out::TimedOut,
    denied::Denied,
}
