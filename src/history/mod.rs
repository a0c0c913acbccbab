//! What has changed in a cluster, and which of that is to blame for a wait.

mod blame;
mod candidates;
mod change;
mod differences;
mod former_hosts;
mod past;
mod proof;
mod recorded;
mod rescales;
mod rollout;
mod traces;
mod words;

pub use blame::{Role, Trigger, triggers};
pub use change::{Change, NodeChange, What};
pub use differences::between;
pub use former_hosts::workload_by_name;
pub use past::Past;
pub use rollout::Rollout;
pub use words::{author, gist, predicate, revisions_between, summary, summary_of_all};
