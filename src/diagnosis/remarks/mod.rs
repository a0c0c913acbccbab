//! What a reader would otherwise miss. Every rule that applies has its say.

mod beside_daemons;
mod blocked_rollout;
mod early_disk;
mod makeup;
mod near_toleration;
mod near_volume;
mod next_taint;
mod other_terms;
mod resizing;
mod rule;
mod set_by_admission;
mod sick_holders;
mod stalled_drain;
mod terminating;
mod troubled_nodes;

pub use rule::{Finding, Place, RemarkRule};
pub use sick_holders::is_sick;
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
    sick_holders::SickHolders,
    resizing::Resizing,
    stalled_drain::StalledDrain,
    early_disk::EarlyDisk,
    near_toleration::NearToleration,
    troubled_nodes::TroubledNodes,
    next_taint::NextTaint,
}
