//! A live cluster as snapshots: one for a report, or a stream of them for the dashboard.

mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use store::Store;

use super::snapshot::{Link, Snapshot};
use crate::model::Key;
use crate::source::Assumptions;
use crate::source::live::{Error, Following, Options, Session, Update};

/// The shortest time between two snapshots.
const PACE: Duration = Duration::from_millis(100);

/// Decoding goes on beside storing, and waits if it gets this far ahead.
const BACKLOG: usize = 64;

fn channel() -> (impl Fn(Update) + Send, Receiver<Update>) {
    let (sender, updates) = mpsc::sync_channel(BACKLOG);
    // If the store has gone, the session is about to be stopped too.
    (move |update| drop(sender.send(update)), updates)
}

fn store_for(session: &Session, assumptions: &Assumptions) -> Store {
    Store::new(session.name(), session.context(), session.version(), assumptions.clone())
}

/// Lists everything once. With `usage` that includes the metrics of every pod, not only those of the nodes.
pub fn load(
    options: &Options,
    assumptions: &Assumptions,
    usage: bool,
    mut progress: impl FnMut(&Link),
) -> Result<Snapshot, Error> {
    let session = Session::open(options)?;
    let mut store = store_for(&session, assumptions);
    let (sink, updates) = channel();
    let listing = thread::Builder::new().name("cluster".to_owned()).spawn(move || session.list_all(usage, sink))?;
    pace(&mut store, &updates, |store| progress(&store.progress()));
    listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(store.finish())
}

/// Follows a cluster in the background until it is dropped.
pub struct Feed {
    following: Following,
    dropped: Arc<AtomicBool>,
}

impl Feed {
    /// Logs in first, which may use the terminal. `publish` gets a snapshot at once, and then whenever it has changed.
    pub fn start(
        options: &Options,
        assumptions: &Assumptions,
        publish: impl Fn(Snapshot) + Send + 'static,
    ) -> Result<Self, Error> {
        let session = Session::open(options)?;
        let mut store = store_for(&session, assumptions);
        let (sink, updates) = channel();
        let feed = Self { following: session.follow(sink)?, dropped: Arc::default() };
        let dropped = feed.dropped.clone();
        thread::Builder::new().name("store".to_owned()).spawn(move || {
            pace(&mut store, &updates, |store| {
                if !dropped.load(Ordering::Relaxed) {
                    publish(store.snapshot());
                }
            });
        })?;
        Ok(feed)
    }

    /// Replaces the pods whose usage is polled.
    pub fn want_pod_metrics(&self, pods: Vec<Key>) {
        self.following.want_pod_metrics(pods);
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.dropped.store(true, Ordering::Relaxed);
    }
}

/// Applies updates until they end. `show` is called at the start, and after a change as soon as the pace allows.
fn pace(store: &mut Store, updates: &Receiver<Update>, mut show: impl FnMut(&Store)) {
    loop {
        show(store);
        let due = Instant::now() + PACE;
        if !updates.iter().any(|update| store.apply(update)) {
            return;
        }
        while let Some(wait) = due.checked_duration_since(Instant::now()) {
            match updates.recv_timeout(wait) {
                Ok(update) => drop(store.apply(update)),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}
