//! kube-scheduler's filters, scores and preemption, run on a snapshot.
//!
//! Unlike the scheduler, the engine goes on after a node's first failure, so that it can list them all.

mod attempt;
mod devices;
mod evaluation;
mod message;
mod plugins;
mod preempt;
mod profile;
mod reason;
mod score;
mod series;
mod shortcuts;
mod view;

pub use attempt::{Attempt, Context};
pub use devices::DeviceFault;
pub use evaluation::{Class, Evaluation, Outcome};
pub use message::{filter_sentence, reported};
pub use plugins::{Placement, SpreadCounts, node_checks, spread_counts, term_matches};
pub use preempt::{Candidate, Preemption};
pub use profile::{Plugin, Point, Profile, Profiles, ScoringStrategy, Shape};
pub use reason::{ClaimFault, Origin, Reason, Rejection, Unprovidable};
pub use score::NodeScore;
pub use series::{Outlook, Series};
