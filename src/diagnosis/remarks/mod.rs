//! What a reader would otherwise miss. Every rule that applies has its say.

mod beside_daemons;
mod blocked_rollout;
mod makeup;
mod near_toleration;
mod near_volume;
mod next_taint;
mod not_ready;
mod other_terms;
mod rule;
mod set_by_admission;
mod terminating;

pub use rule::{Finding, Headline, Place, RemarkRule};
pub use terminating::Terminating;

use super::rule_table::rules;
use crate::fixes::{Candidate, Case};

rules! {
    Remark: RemarkRule, Finding<'_>, fn(&Case<'_>) -> Vec<Candidate>;
    other_terms::OtherTerms,
    near_volume::NearVolume,
    makeup::Makeup,
    set_by_admission::SetByAdmission,
    beside_daemons::BesideDaemons,
    terminating::Terminating,
    blocked_rollout::BlockedRollout,
    near_toleration::NearToleration,
    not_ready::NotReady,
    next_taint::NextTaint,
}
