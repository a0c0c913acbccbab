//! What the models of all node autoscalers share: the terms of their answers, and what they read alike.

mod daemons;
mod obstacle;
mod pool;
mod prospect;
mod stall;

pub use daemons::{Daemon, daemons};
pub use obstacle::{Affinity, Obstacle, PoolVerdict};
pub use pool::{Headroom, InFlight, Limit, Limited, PoolEdit, PoolLoad};
pub use prospect::{Depth, Doubt, Forecast, Identity, LastWord, NewNode, Outcome, Prospect, Shape};
pub use stall::{STARTUP_TIMEOUT, Stall};
