//! kube-scheduler's filters, scores and preemption, run on a snapshot.
//!
//! Unlike the scheduler, the engine goes on after a node's first failure, so that it can list them all.

mod batch;
mod cycle;
mod devices;
mod evaluation;
mod message;
mod plugins;
mod preempt;
mod profile;
mod reason;
mod score;
mod shortcuts;
mod view;

pub use batch::{BatchPlacer, FitKind};
pub use cycle::{Context, SchedulingCycle};
pub use devices::DeviceFault;
pub use evaluation::{Evaluation, Outcome, RejectionClass};
pub use message::{filter_sentence, reported};
pub use plugins::{Placement, SpreadCounts, node_checks, spread_counts, term_matches};
pub use preempt::{Preemption, PreemptionCandidate};
pub use profile::{Plugin, Point, Profile, Profiles, ScoringStrategy, UtilizationShape};
pub use reason::{Origin, PvcFault, Reason, Rejection, Unprovidable};
pub use score::NodeScore;
