//! One watch, from its request to its end.

use std::time::Duration;

use super::error::Fault;
use super::list::{Cursor, Reader};
use super::reply::{Raw, WatchReader};
use super::update::{Subject, Update};
use crate::cluster::Change;

/// Short enough that a load balancer doesn't silently drop an idle watch first: some do after four minutes.
const WATCH_SECONDS: std::ops::Range<u64> = 150..220;
const OVERTIME: Duration = Duration::from_secs(15);
/// A server accepts a watch before it looks at the version, and refuses one that is too old in the first event.
const TIME_TO_REFUSE: Duration = Duration::from_millis(500);

impl Reader<'_> {
    /// Returns when the server ends the watch. `cursor` moves with each event, so that the next watch misses none.
    pub async fn watch(&self, cursor: &mut Cursor) -> Result<(), Fault> {
        let seconds = fastrand::u64(WATCH_SECONDS);
        let query = (cursor.query.clone())
            .with("watch", "true")
            .with("resourceVersion", &cursor.version)
            .with("allowWatchBookmarks", "true")
            .with("timeoutSeconds", &seconds.to_string());
        let mut reply = self.connection.watch(&query).await?;
        let mut reader = WatchReader::new(reply.format);
        let mut accepted = false;
        loop {
            let limit = if accepted { Duration::from_secs(seconds) + OVERTIME } else { TIME_TO_REFUSE };
            match reply.chunk_within(limit).await {
                Ok(Some(chunk)) => reader.feed(&chunk, |action, raw| self.take_event(cursor, action, raw))?,
                Ok(None) => return if accepted { Ok(()) } else { Err(Fault::CutShort) },
                Err(Fault::Timeout(_)) if !accepted => {}
                Err(fault) => return Err(fault),
            }
            if !std::mem::replace(&mut accepted, true) {
                self.send(Update::Health(Subject::Kind(query.kind), None));
            }
        }
    }

    fn take_event(&self, cursor: &mut Cursor, action: &str, raw: Raw<'_>) -> Result<(), Fault> {
        let kind = cursor.query.kind;
        let identity = raw.identity();
        let outcome = match action {
            "ADDED" | "MODIFIED" => Some(self.decode(kind, raw)),
            "DELETED" => Some(Ok(None)),
            "ERROR" => return Err(raw.fault()),
            _ => None,
        };
        if let Some(outcome) = outcome {
            let was_skipped = identity.key().is_some_and(|key| cursor.skipped.forget(&key));
            if let Err(why) = &outcome {
                cursor.skipped.add(identity.key(), why);
            }
            if was_skipped || outcome.is_err() {
                self.send(cursor.skipped.update(kind));
            }
            // An object that is no longer of use or no longer readable must not live on as it once was.
            let gone = || identity.key().map(|key| Change::Delete(kind, key));
            if let Some(change) = outcome.ok().flatten().map(Change::Put).or_else(gone) {
                self.send(Update::Changed(change));
            }
        }
        if !identity.resource_version.is_empty() {
            cursor.version = identity.resource_version;
        }
        Ok(())
    }
}
