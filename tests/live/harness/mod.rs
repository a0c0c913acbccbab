//! Servers to run unpend against, and ways to run it. Nothing here reaches beyond loopback.

mod api;
pub mod case;
mod dashboard;
mod gateway;
pub mod kubelet;
mod pki;
mod plane;
mod process;
mod stub;
mod unpend;

use std::ops::Range;
use std::time::{Duration, Instant};

pub use api::{Api, manifests};
pub use dashboard::Dashboard;
pub use gateway::{Fault, Gateway};
pub use pki::Authority;
pub use plane::{ControlPlane, incident};
pub use process::free_port;
pub use stub::{Answer, Request, Stub, stuck_pod};
pub use unpend::{Kubeconfig, Outcome, Unpend};

/// Far more than anything takes, even on a busy machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// What the dashboard's header says while its data is current.
pub const LIVE: &str = "● live";

/// The usual seeds of a random test, or those that `UNPEND_SEEDS` names.
pub fn seeds(usual: Range<u64>) -> Vec<u64> {
    let Ok(list) = std::env::var("UNPEND_SEEDS") else { return usual.collect() };
    let range = |part: &str| match part.split_once("..") {
        Some((start, end)) => start.parse().unwrap()..end.parse().unwrap(),
        None => part.parse().map(|seed: u64| seed..seed + 1).unwrap(),
    };
    list.split(',').flat_map(range).collect()
}

/// Tries `probe` until it succeeds. Its last error says what was there instead.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match probe() {
            Ok(found) => return found,
            Err(instead) => assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}:\n{instead}"),
        }
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(250)));
    }
}
