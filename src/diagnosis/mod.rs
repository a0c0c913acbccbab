//! Why a pod is waiting, and what might end the wait.
//!
//! A rule is one file: how it is recognised, its entries in the catalogue, its words, and what it proposes.
//! `create_failures`, `waits`, `obstacles`, `remarks` and `startup` each hold a table of rules, and `tracer` follows the
//! leads that they give.

mod agenda;
mod agent_faults;
mod cache;
pub mod catalogue;
mod caveats;
mod check;
mod create_failures;
mod entry;
mod fit_result;
mod label_fault;
mod label_hints;
mod lead;
mod node_trouble;
mod obstacles;
mod outdated;
mod oversize;
mod particulars;
mod phrases;
mod pod;
mod proposals;
mod provisioning;
pub mod queueing;
pub mod reasons;
mod rejected;
mod remarks;
mod root_cause;
mod rule;
mod rule_table;
pub mod scale_up;
mod scene;
mod shortfall;
mod stage;
mod startup;
mod suspects;
#[cfg(test)]
mod tests;
mod tracer;
mod trail;
pub mod uncreated;
mod waits;

pub use agenda::{Agenda, ToSimulate};
pub use cache::{VerdictCache, VerdictSet};
pub use caveats::Caveat;
pub use check::{SelfCheck, Suspect};
pub use label_hints::LabelHints;
pub use particulars::Particulars;
pub use pod::{Diagnosis, Verdict};
pub use proposals::advise;
pub use stage::{Likeness, distance, telling};
pub use tracer::Tracer;
pub use trail::Trail;
