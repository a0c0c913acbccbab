//! A handle by which another thread watches and stops a long run, and on which the run counts its work.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

#[derive(Clone, Copy)]
pub enum Work {
    /// The filters are prepared for a pod, and asked about so many nodes.
    Attempt { nodes: usize },
    /// A pod is judged on so many nodes, and remedies are looked for.
    Proposals { nodes: usize },
    /// One object is made, changed or deleted.
    Change,
}

impl Work {
    fn cost(self) -> usize {
        match self {
            Self::Attempt { nodes } => 200 + nodes,
            Self::Proposals { nodes } => 2000 + 4 * nodes,
            Self::Change => 200,
        }
    }
}

/// Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct CancelToken {
    cancelled: Arc<AtomicBool>,
    progress: Arc<[AtomicUsize; 2]>,
    work: Arc<AtomicUsize>,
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
        Self { progress: Arc::default(), ..self.clone() }
    }

    /// For a part that counts its work apart from the rest.
    pub fn metered(&self) -> Self {
        Self { work: Arc::default(), ..self.clone() }
    }

    pub fn spend(&self, work: Work) {
        self.work.fetch_add(work.cost(), Relaxed);
    }

    /// In looks at a node. Unlike time, that is the same on every run.
    pub fn spent(&self) -> usize {
        self.work.load(Relaxed)
    }
}
