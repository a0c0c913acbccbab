//! What the followers of all kinds share: whether the server is there, and when all that they know is in doubt.

use std::time::Duration;

use http::StatusCode;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::backoff::Backoff;
use super::connection::{Connection, PING_INTERVAL};
use super::error::Fault;
use super::list::Reader;
use super::update::{Subject, Update};
use crate::model::Version;

/// In a longer absence etcd may have been restored and have passed the old versions again, which nothing would show.
const LONGEST_BLIP: Duration = Duration::from_secs(5);

/// Why no watch can be trusted to go on from where it was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Break {
    #[default]
    Absence,
    Rewind,
}

/// While the server is away only the heartbeat tries it, not each of thirty kinds.
#[derive(Default)]
pub struct Heartbeat {
    fault: watch::Sender<Option<Fault>>,
    breaks: watch::Sender<Break>,
    doubted: Notify,
    recovered: Notify,
}

impl Heartbeat {
    pub async fn run(&self, reader: &Reader<'_>) {
        const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);

        let mut backoff = Backoff::new(SHORTEST_INTERVAL, PING_INTERVAL);
        let mut last_heard = reader.connection.clock.now();
        let mut away_since = None;
        loop {
            if self.fault.borrow().is_some() {
                sleep(backoff.next_pause()).await;
            } else {
                backoff.reset();
                let doubted = async { tokio::join!(sleep(SHORTEST_INTERVAL), self.doubted.notified()) };
                // Either way it is time to ask.
                let _ = tokio::time::timeout(PING_INTERVAL, doubted).await;
            }
            let asked = Instant::now();
            let outcome = beat(reader.connection).await;
            if let Ok(version) = outcome {
                last_heard = reader.connection.clock.now();
                if let Some(version) = version {
                    reader.send(Update::Version(version));
                }
                if away_since.take().is_some_and(|since: Instant| since.elapsed() > LONGEST_BLIP) {
                    self.announce(Break::Absence);
                }
            } else {
                away_since.get_or_insert(asked);
                reader.connection.reconnect().await;
            }
            let fault = outcome.err();
            reader.send(Update::Health(Subject::Server, fault.as_ref().map(|fault| fault.trouble(last_heard))));
            self.fault.send_replace(fault);
        }
    }

    /// Brings the next beat forward.
    pub fn doubt(&self) {
        self.doubted.notify_one();
    }

    /// Has every kind listed again.
    pub fn announce(&self, what: Break) {
        log::info!("listing every kind again: {what:?}");
        self.breaks.send_replace(what);
    }

    pub fn breaks(&self) -> watch::Receiver<Break> {
        self.breaks.subscribe()
    }

    /// What has kept the pods or the nodes away has likely kept the other kinds away too.
    pub fn end_pauses(&self) {
        self.recovered.notify_waiters();
    }

    /// Returns no sooner than the server is there.
    pub async fn pause(&self, length: Duration) {
        let _ = tokio::time::timeout(length, self.recovered.notified()).await;
        self.is_back().await;
    }

    pub async fn is_back(&self) {
        // The sender is `self`'s own, so the channel can't close.
        let _ = self.fault.subscribe().wait_for(Option::is_none).await;
    }

    pub async fn is_lost(&self) -> Fault {
        let mut faults = self.fault.subscribe();
        let fault = faults.wait_for(Option::is_some).await;
        fault.ok().and_then(|fault| fault.clone()).unwrap_or(Fault::CutShort)
    }
}

/// A server may keep its version to itself. A gateway with no server behind it refuses the pods as well.
async fn beat(connection: &Connection) -> Result<Option<Version>, Fault> {
    match connection.ping().await? {
        None => match connection.serves_pods().await {
            Err(fault) if !fault.is(StatusCode::TOO_MANY_REQUESTS) => Err(fault),
            _ => Ok(None),
        },
        version => Ok(version),
    }
}
