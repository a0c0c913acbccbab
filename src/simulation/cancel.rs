//! A handle by which another thread watches and stops a long run.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct CancelToken {
    cancelled: Arc<AtomicBool>,
    progress: Arc<[AtomicUsize; 2]>,
}

impl CancelToken {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// How much is done, and of how much. The total can grow, as when preemption sends more pods to the queue.
    pub fn progress(&self) -> (usize, usize) {
        let [done, total] = &*self.progress;
        let done = done.load(Relaxed);
        (done, total.load(Relaxed).max(done))
    }

    pub fn expect(&self, more: usize) {
        self.progress[1].fetch_add(more, Relaxed);
    }

    pub fn advance(&self, by: usize) {
        self.progress[0].fetch_add(by, Relaxed);
    }

    /// For a part of the work that stops with the whole but doesn't show in its progress.
    pub fn silent(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), progress: Arc::default() }
    }
}
