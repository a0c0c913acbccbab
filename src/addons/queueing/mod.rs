//! The terms in which queues and gang schedulers answer, whichever they are.

mod admitter;
mod cause;
mod edit;
mod group;
mod load;
pub(super) mod placement;
mod system;

pub use admitter::{Admitter, Move, Outcome, Registration, Survey};
pub use cause::{Bound, Cause, Inactivity, NoRoom, Shortfall};
pub use edit::{Amendment, GroupEdit, QueueEdit, QuotaField, Rewrite};
pub(super) use group::job_of;
pub use group::{Doubt, Group, Outlook, Place};
pub use load::{Held, Holder, Holders, Idleness, QueueLoad, QuotaUse};
pub use system::System;
