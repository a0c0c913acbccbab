//! Why a pod is waiting, and what might end the wait.
//!
//! A rule is one file: how it is recognised, its stable code, its words, and what it proposes. `create_failures`,
//! `waits`, `obstacles`, `remarks` and `startup` each hold a table of rules.

mod cache;
mod caveats;
mod check;
mod create_failures;
mod fit_result;
mod label_fault;
mod label_hints;
mod obstacles;
mod oversize;
mod phrases;
mod pod;
mod proposals;
mod pvc_events;
pub mod reasons;
mod rejected;
mod remarks;
mod root_cause;
mod rule_table;
mod scene;
mod shortfall;
mod stage;
mod startup;
#[cfg(test)]
mod tests;
pub mod uncreated;
mod waits;

pub use cache::VerdictCache;
pub use caveats::Caveat;
pub use check::{SelfCheck, Suspect};
pub use label_hints::LabelHints;
pub use pod::{Diagnosis, Verdict};
pub use proposals::advise;
pub use root_cause::RootCause;
pub use stage::{Likeness, distance};
