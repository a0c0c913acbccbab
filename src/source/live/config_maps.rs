//! Fetching the few ConfigMaps that are read, each by its name. ConfigMaps are never listed or watched.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::backoff::Backoff;
use super::error::Fault;
use super::heartbeat::Heartbeat;
use super::list::Reader;
use super::query::path_of_object;
use super::update::Update;
use crate::addons;
use crate::cluster::Cluster;
use crate::model::{AutoscalerStatus, Key, Kind};

/// As often as an autoscaler's status is written.
const INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_INTERVAL: Duration = Duration::from_mins(2);
/// How often the latest snapshot is asked for the names.
const PAUSE: Duration = Duration::from_secs(2);

fn keys(kind: Kind, cluster: Option<&Cluster>) -> Vec<Key> {
    match kind {
        Kind::AutoscalerStatus => vec![cluster.map_or_else(AutoscalerStatus::default_key, addons::status_key)],
        _ => cluster.map(addons::config_keys).unwrap_or_default(),
    }
}

impl Reader<'_> {
    /// Returns whether any is there.
    pub async fn fetch_named(&self, kind: Kind, keys: &[Key]) -> bool {
        let mut objects = Vec::new();
        for key in keys {
            let outcome = match self.connection.document(&path_of_object(kind, key)).await {
                Ok(value) => self.decode_value(kind, value).map_err(Fault::garbled),
                // The API server names what it can't find. A gateway that has lost the server doesn't.
                Err(Fault::Status { code: StatusCode::NOT_FOUND, message, .. }) if !message.is_empty() => Ok(None),
                Err(fault) => Err(fault),
            };
            match outcome {
                Ok(object) => objects.extend(object),
                Err(fault) => {
                    self.report_failure(kind, &fault);
                    return false;
                }
            }
        }
        let is_any_there = !objects.is_empty();
        self.send(Update::ListBegan(kind));
        self.send(Update::Listed(objects));
        self.send(Update::ListEnded(kind, None));
        is_any_there
    }

    pub async fn poll_named(
        &self,
        kind: Kind,
        heartbeat: &Heartbeat,
        snapshots: watch::Receiver<Option<Arc<Cluster>>>,
    ) {
        let wanted = || keys(kind, snapshots.borrow().clone().as_deref());
        let mut backoff = Backoff::new(INTERVAL, LONGEST_INTERVAL);
        loop {
            heartbeat.is_back().await;
            let asked = wanted();
            if self.fetch_named(kind, &asked).await {
                backoff.reset();
            }
            let due = Instant::now() + backoff.next_pause().max(INTERVAL);
            while Instant::now() < due && wanted() == asked {
                sleep(PAUSE).await;
            }
        }
    }
}
