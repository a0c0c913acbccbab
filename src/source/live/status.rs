//! Fetching the one ConfigMap that is read, by its name. ConfigMaps are never listed or watched.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::watch;

use super::backoff::Backoff;
use super::error::Fault;
use super::heartbeat::Heartbeat;
use super::list::Reader;
use super::query::path_of_object;
use super::update::Update;
use crate::addons;
use crate::cluster::Cluster;
use crate::model::{AutoscalerStatus, Key, Kind};

const KIND: Kind = Kind::AutoscalerStatus;
/// As often as it is written.
const INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_INTERVAL: Duration = Duration::from_mins(2);

impl Reader<'_> {
    /// Returns whether it is there.
    pub async fn fetch_status(&self, key: &Key) -> bool {
        let objects = match self.connection.document(&path_of_object(KIND, key)).await {
            Ok(value) => self.decode_value(KIND, value).map_err(Fault::garbled),
            Err(fault) if fault.is(StatusCode::NOT_FOUND) => Ok(None),
            Err(fault) => Err(fault),
        };
        match objects {
            Ok(object) => {
                let is_there = object.is_some();
                self.send(Update::ListBegan(KIND));
                self.send(Update::Listed(Vec::from_iter(object)));
                self.send(Update::ListEnded(KIND, None));
                is_there
            }
            Err(fault) => {
                self.report_failure(KIND, &fault);
                false
            }
        }
    }

    /// The latest snapshot may show flags that give it another name.
    pub async fn poll_status(&self, heartbeat: &Heartbeat, snapshots: watch::Receiver<Option<Arc<Cluster>>>) {
        let mut backoff = Backoff::new(INTERVAL, LONGEST_INTERVAL);
        loop {
            heartbeat.is_back().await;
            let key = snapshots.borrow().as_deref().map_or_else(AutoscalerStatus::default_key, addons::status_key);
            if self.fetch_status(&key).await {
                backoff.reset();
            }
            tokio::time::sleep(backoff.next_pause().max(INTERVAL)).await;
        }
    }
}
