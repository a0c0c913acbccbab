//! A logged-in connection, and the two things to do with it: read everything once, or follow it.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::thread;
use std::time::Duration;
use tokio::sync::Semaphore;

use futures_util::{StreamExt, stream};
use tokio::runtime::Runtime;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::clock::Clock;
use super::connection::Connection;
use super::error::Error;
use super::follow::Follower;
use super::heartbeat::Heartbeat;
use super::list::{Reach, Reader, Skipped, ask};
use super::lookups::Lookups;
use super::options::Options;
use super::query::{Age, Query};
use super::reply::Reply;
use super::update::{Subject, Trouble, Update};
use crate::cluster::Cluster;
use crate::failure;
use crate::model::{AutoscalerStatus, Key, Kind, Reference, Text, Version};

/// Beside the pods. A few connections, used again, are gentler than a handshake for each kind.
const LISTS_AT_ONCE: usize = 6;
/// A list that takes longer gives up its turn and goes on, so that a few that hang can't hold up the others.
const LONGEST_TURN: Duration = Duration::from_secs(1);
/// A server that is slower than this is better waited for on a screen that says so.
const LONGEST_FIRST_LOOK: Duration = Duration::from_secs(8);

const LONGEST_WAIT_FOR_EXTRAS: Duration = Duration::from_secs(2);

pub struct Session {
    runtime: Background,
    connection: Connection,
    version: Option<Version>,
    lookups: Lookups,
}

/// A runtime whose end waits for nothing, not even a name lookup that hangs.
struct Background(Option<Runtime>);

impl Background {
    fn new() -> Result<Self, Error> {
        Ok(Self(Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?)))
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("the runtime is only taken on drop").block_on(future)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Dropping it ends the session.
pub struct Following {
    wanted: watch::Sender<Vec<Key>>,
    snapshots: Snapshots,
    _stop: oneshot::Sender<()>,
}

/// Where the store shows the session what it has, so that the session can fetch what that calls for.
pub type Snapshots = watch::Sender<Option<Arc<Cluster>>>;

impl Following {
    pub fn snapshots(&self) -> Snapshots {
        self.snapshots.clone()
    }

    pub fn want_pod_metrics(&self, mut pods: Vec<Key>) {
        pods.sort();
        pods.dedup();
        self.wanted.send_if_modified(|wanted| std::mem::replace(wanted, pods) != *wanted);
    }
}

impl Session {
    /// Logs in, which may use the terminal, and makes sure that the server answers.
    pub fn open(options: &Options) -> Result<Self, Error> {
        let runtime = Background::new()?;
        let (connection, version) = runtime.block_on(async {
            let mut connection = Connection::open(options).await?;
            let version = connection.ping().await.map_err(|fault| connection.error(fault))?;
            log::info!("the server's version is {}", version.map_or("not known".to_owned(), |own| own.to_string()));
            connection.choose_compression().await;
            Ok::<_, Error>((connection, version))
        })?;
        Ok(Self { runtime, connection, version, lookups: Lookups::default() })
    }

    pub fn name(&self) -> Text {
        self.connection.target.name.clone()
    }

    pub fn context(&self) -> Option<Text> {
        self.connection.target.context.clone()
    }

    pub fn clock(&self) -> Clock {
        self.connection.clock.clone()
    }

    pub fn version(&self) -> Option<Version> {
        self.version
    }

    /// Lists every kind once. Only the pods are indispensable: any other kind that fails leaves a gap.
    pub fn list_all(&self, with_pod_metrics: bool, sink: impl Fn(Update)) -> Result<(), Error> {
        let reader = &Reader::new(&self.connection, &sink);
        if !with_pod_metrics {
            reader.send(Update::ListEnded(Kind::PodMetrics, None));
        }
        let is_wanted = |kind: &Kind| match kind {
            Kind::Pod => false,
            Kind::PodMetrics => with_pod_metrics,
            _ => !kind.is_config_map(),
        };
        let kinds = stream::iter(Kind::typed().filter(is_wanted));
        let turns = Semaphore::new(LISTS_AT_ONCE);
        let list = async |kind| {
            let turn = turns.acquire().await;
            let mut listing = pin!(reader.list_with_retries(kind));
            let outcome = if let Ok(outcome) = timeout(LONGEST_TURN, &mut listing).await {
                outcome
            } else {
                drop(turn);
                listing.await
            };
            if let Err(fault) = outcome {
                reader.report_failure(kind, &fault);
            }
        };
        let others = async {
            let status = [AutoscalerStatus::default_key()];
            // Only the other lists can show that there are any to ask for.
            reader.send(Update::ListEnded(Kind::QueueConfig, None));
            tokio::join!(kinds.for_each_concurrent(None, list), reader.fetch_named(Kind::AutoscalerStatus, &status));
            Ok(())
        };
        let pods = reader.while_counting_pods(reader.list_with_retries(Kind::Pod));
        let outcome = self.runtime.block_on(async { tokio::try_join!(pods, others) });
        outcome.map(drop).map_err(|fault| self.connection.error(fault))
    }

    /// Fetches the custom resources that the cluster calls for. Returns whether there were any new ones to ask for.
    pub fn look_up(&mut self, wanted: &BTreeSet<Reference>, sink: impl Fn(Update)) -> bool {
        self.runtime.block_on(self.lookups.fetch(&Reader::new(&self.connection, &sink), wanted))
    }

    pub fn fetch_named(&self, kind: Kind, keys: &[Key], sink: impl Fn(Update)) {
        self.runtime.block_on(Reader::new(&self.connection, &sink).fetch_named(kind, keys));
    }

    pub fn fetch_placements(&self, namespaces: &BTreeSet<Text>, sink: impl Fn(Update)) {
        let reader = Reader::new(&self.connection, &sink);
        let _ = self
            .runtime
            .block_on(async { timeout(LONGEST_WAIT_FOR_EXTRAS, reader.fetch_placements(namespaces)).await });
    }

    /// Usage only refines a fix, so nothing waits long for it.
    pub fn fetch_usage(&self, pods: &[Key], sink: impl Fn(Update)) {
        let reader = Reader::new(&self.connection, &sink);
        let _ = self.runtime.block_on(async { timeout(LONGEST_WAIT_FOR_EXTRAS, reader.fetch_pod_metrics(pods)).await });
    }

    /// Makes sure that pods may be read, then keeps every kind current on a thread of its own.
    pub fn follow(self, sink: impl Fn(Update) + Send + 'static) -> Result<Following, Error> {
        let asking = ask(&self.connection, Query::unscheduled_pods(), Reach::AtLeastHome, &Age::Any);
        let first_look = match self.runtime.block_on(async { timeout(LONGEST_FIRST_LOOK, asking).await }) {
            Ok(Ok((_, reply))) => Some(reply),
            Ok(Err(fault)) if !fault.is_passing() => return Err(self.connection.error(fault)),
            _ => None,
        };
        let (wanted, wishes) = watch::channel(Vec::new());
        let (snapshots, latest) = watch::channel(None);
        let (stop, stopped) = oneshot::channel();
        thread::Builder::new().name("cluster".to_owned()).spawn(move || {
            let reader = Reader::new(&self.connection, &sink);
            let following = async {
                tokio::select! {
                    _ = stopped => {}
                    () = follow_all(&reader, first_look, wishes, latest) => {}
                }
            };
            if let Err(bug) = failure::contain(|| self.runtime.block_on(following)) {
                let trouble = Trouble::of_bug(&bug, self.connection.clock.now());
                sink(Update::Health(Subject::Server, Some(trouble)));
            }
        })?;
        Ok(Following { wanted, snapshots, _stop: stop })
    }
}

async fn follow_all(
    reader: &Reader<'_>,
    first_look: Option<Reply>,
    shown: watch::Receiver<Vec<Key>>,
    snapshots: watch::Receiver<Option<Arc<Cluster>>>,
) {
    // The stuck pods go on screen before anything else competes for the link. Should this fail, the full list has them.
    if let Some(reply) = first_look {
        let _ = reader.read_page(Kind::Pod, reply, &mut Skipped::default()).await;
    }
    let heartbeat = Heartbeat::default();
    let watched =
        Kind::typed().filter(|kind| !matches!(kind, Kind::NodeMetrics | Kind::PodMetrics) && !kind.is_config_map());
    let (usage, for_fixes) = watch::channel(Vec::new());
    tokio::join!(
        heartbeat.run(reader),
        stream::iter(watched).for_each_concurrent(None, |kind| Follower::new(reader, &heartbeat, kind).run()),
        reader.poll_node_metrics(&heartbeat),
        reader.poll_pod_metrics(&heartbeat, [shown, for_fixes]),
        reader.poll_named(Kind::AutoscalerStatus, &heartbeat, snapshots.clone()),
        reader.poll_named(Kind::QueueConfig, &heartbeat, snapshots.clone()),
        reader.follow_lookups(&heartbeat, snapshots, &usage),
    );
}
