//! Why a pod is waiting, and what might end the wait.

mod cache;
mod caveats;
mod check;
mod fit_result;
mod label_fault;
mod label_hints;
mod oversize;
mod phrases;
mod pod;
mod proposals;
mod pvc_events;
pub mod reasons;
mod rejected;
mod root_cause;
mod rules;
mod scene;
mod shortfall;
mod stage;
#[cfg(test)]
mod tests;
pub mod uncreated;

pub use cache::VerdictCache;
pub use caveats::Caveat;
pub use check::{SelfCheck, Suspect};
pub use label_hints::LabelHints;
pub use pod::{Diagnosis, Verdict};
pub use proposals::advise;
pub use root_cause::RootCause;
pub use stage::{Likeness, distance};
