//! A live cluster as snapshots: one for a report, or a stream of them for the dashboard.

mod needs;
mod pacer;
mod store;

pub use needs::Needs;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use pacer::Pacer;
use store::Store;

use super::access::Access;
use super::snapshot::{Link, Snapshot};
use crate::model::{AutoscalerStatus, Key, Kind};
use crate::source::Assumptions;
use crate::source::live::{Error, Following, Options, Session, Trouble, Update};
use crate::views::wanted::{self, Workloads};
use crate::{addons, failure};

/// Once the first lists have been silent for this long, those that no answer needs are left out.
const GRACE: Duration = Duration::from_secs(3);
/// One for each layer of owners.
const MAX_LOOKUP_ROUNDS: usize = 10;
/// Decoding goes on beside storing, and waits if it gets this far ahead.
const BACKLOG: usize = 64;

fn channel() -> (impl Fn(Update) + Send, Receiver<Update>) {
    let (sender, updates) = mpsc::sync_channel(BACKLOG);
    // If the store has gone, the session is about to be stopped too.
    (move |update| drop(sender.send(update)), updates)
}

fn store_for(session: &Session, options: &Options, assumptions: &Assumptions) -> Store {
    let access = Access::new(options, session.context());
    Store::new(session.name(), access, session.clock(), session.version(), assumptions.clone())
}

/// Lists everything once, but for kinds that don't answer and aren't needed.
pub fn load(
    options: &Options,
    assumptions: &Assumptions,
    needs: Needs,
    mut progress: impl FnMut(&Link),
) -> Result<Snapshot, Error> {
    let session = Session::open(options)?;
    let mut store = store_for(&session, options, assumptions);
    let (sink, updates) = channel();
    let listing = thread::Builder::new()
        .name("cluster".to_owned())
        .spawn(move || session.list_all(needs == Needs::Everything, sink).map(|()| session))?;
    let show = |store: &Store| {
        progress(&store.progress());
        if store.has_enough() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // A time that the user names is how long they are willing to wait.
    let mut pacer = Pacer::new(&mut store, &updates, options.request_timeout.unwrap_or(GRACE), needs);
    if pacer.run(show).is_continue() {
        let mut session = listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        complete(&mut session, &mut store, needs);
    }
    Ok(store.finish())
}

/// Fetches the owners that the lists name, then their owners and so on, and the usage that fixes go by.
fn complete(session: &mut Session, store: &mut Store, needs: Needs) {
    let (sink, updates) = mpsc::channel();
    let send = |update| drop(sink.send(update));
    let status = addons::status_key(store.cluster());
    if status != AutoscalerStatus::default_key() {
        session.fetch_named(Kind::AutoscalerStatus, &[status], send);
    }
    session.fetch_named(Kind::QueueConfig, &addons::config_keys(store.cluster()), send);
    let pods = wanted::usage(store.cluster());
    if needs == Needs::Verdicts && !pods.is_empty() && store.cluster().coverage.gap(Kind::NodeMetrics).is_none() {
        session.fetch_usage(&pods, send);
    }
    if !store.cluster().coverage.is_blind_to(Kind::Event) {
        session.fetch_placements(&wanted::placements(store.cluster()), send);
    }
    let workloads = if needs == Needs::Verdicts { Workloads::None } else { Workloads::All };
    for _ in 0..MAX_LOOKUP_ROUNDS {
        let has_asked = session.look_up(&wanted::custom_resources(store.cluster(), workloads), send);
        for update in updates.try_iter() {
            store.apply(update);
        }
        if !has_asked {
            break;
        }
    }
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
        let mut store = store_for(&session, options, assumptions);
        let (sink, updates) = channel();
        let feed = Self { following: session.follow(sink)?, dropped: Arc::default() };
        let (dropped, snapshots) = (feed.dropped.clone(), feed.following.snapshots());
        thread::Builder::new().name("store".to_owned()).spawn(move || {
            let mut last = store.snapshot();
            let mut show = |store: &Store| {
                if dropped.load(Ordering::Relaxed) {
                    return ControlFlow::Break(());
                }
                last = store.snapshot();
                snapshots.send_replace(Some(last.cluster.clone()));
                publish(last.clone());
                ControlFlow::Continue(())
            };
            match failure::contain(|| Pacer::new(&mut store, &updates, GRACE, Needs::Verdicts).run(&mut show)) {
                // The session's last word may be that it has failed.
                Ok(_) => drop(show(&store)),
                Err(bug) => {
                    let Trouble { since, why, needs_login } = Trouble::of_bug(&bug, last.now());
                    publish(Snapshot { link: Link::Lost { since, why, needs_login }, ..last });
                }
            }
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
