//! kube-scheduler's filters, scores and preemption, run on a snapshot.
//!
//! Unlike the scheduler, the engine goes on after a node's first failure, so that it can list them all.

mod args;
mod batch;
mod context;
pub mod cycle;
mod descriptor;
mod device_fault;
mod devices;
mod evaluation;
mod filter;
mod inputs;
mod message;
mod plugins;
mod preempt;
mod profile;
mod reason;
mod rejection;
mod score;
mod shortcuts;
mod signature;
mod spread_counts;
mod spread_domains;
mod view;

pub use args::{ScoringStrategy, UtilizationShape};
pub use batch::{BatchPlacer, FitKind};
pub use context::Context;
pub use cycle::SchedulingCycle;
pub use descriptor::{Point, Reliance, Topic};
pub use device_fault::DeviceFault;
pub use devices::{SelectorError, Selectors};
pub use evaluation::{Evaluation, Outcome, RejectionClass};
pub use filter::Placement;
pub use inputs::{can_judge, can_judge_pod, inputs, kinds_behind, wakes_a_filter};
pub use message::{filter_sentence, parse_entries, parse_histogram, reported};
pub use plugins::{Plugin, node_checks, spread_counts, term_matches};
pub use preempt::{Preemption, PreemptionCandidate, SURELY_WEIGHED};
pub use profile::{Profile, Profiles};
pub use reason::{Origin, PvcFault, Reason, Unprovidable};
pub use rejection::Rejection;
pub use score::NodeScore;
pub use signature::{PodSignature, WatchedLabels};
pub use spread_counts::SpreadCounts;
