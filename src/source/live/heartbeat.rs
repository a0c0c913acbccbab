//! Telling a quiet cluster from a dead link, which to a watch look the same.

use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::sleep;

use super::backoff::Backoff;
use super::connection::PING_INTERVAL;
use super::error::Fault;
use super::list::Reader;
use super::update::{Subject, Update};

/// While the server is away only the heartbeat tries it, not each of thirty kinds.
#[derive(Default)]
pub struct Heartbeat {
    fault: watch::Sender<Option<Fault>>,
    doubted: Notify,
}

impl Heartbeat {
    pub async fn run(&self, reader: &Reader<'_>) {
        const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);

        let mut backoff = Backoff::new(SHORTEST_INTERVAL, PING_INTERVAL);
        let mut last_heard = chrono::Utc::now();
        loop {
            if self.fault.borrow().is_some() {
                sleep(backoff.next_pause()).await;
            } else {
                backoff.reset();
                let doubted = async { tokio::join!(sleep(SHORTEST_INTERVAL), self.doubted.notified()) };
                // Either way it is time to ask.
                let _ = tokio::time::timeout(PING_INTERVAL, doubted).await;
            }
            let outcome = reader.connection.ping().await;
            match &outcome {
                Ok(version) => {
                    last_heard = chrono::Utc::now();
                    if let Some(version) = *version {
                        reader.send(Update::Version(version));
                    }
                }
                Err(_) => reader.connection.reconnect().await,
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
