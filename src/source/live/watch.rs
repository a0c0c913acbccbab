//! One watch, from its request to its end.

use std::time::{Duration, Instant};

use super::error::Fault;
use super::list::{Cursor, Reader};
use super::reply::{Raw, WatchReader};
use super::update::Update;
use crate::cluster::Change;

/// How long past its end a watch may be silent.
const OVERTIME: Duration = Duration::from_secs(5);
/// A server accepts a watch before it looks at the version, and refuses one that is too old in the first event.
const TIME_TO_REFUSE: Duration = Duration::from_millis(500);

impl Reader<'_> {
    /// Returns when the server ends the watch. `cursor` moves with each event, so that the next watch misses none.
    pub async fn watch(&self, cursor: &mut Cursor, length: Duration, accepted: impl FnOnce()) -> Result<(), Fault> {
        let query = (cursor.query.clone())
            .with("watch", "true")
            .with("resourceVersion", &cursor.version)
            .with("allowWatchBookmarks", "true")
            .with("timeoutSeconds", &length.as_secs().to_string());
        let stalled = |fault| match fault {
            Fault::Timeout(_) => Fault::Stalled(query.kind.api().plural),
            other => other,
        };
        let mut reply = self.connection.watch(&query, length + OVERTIME).await.map_err(stalled)?;
        let end = Instant::now() + length;
        let mut reader = WatchReader::new(reply.format);
        let mut accepted = Some(accepted);
        loop {
            let rest = end.saturating_duration_since(Instant::now());
            match reply.chunk_within(if accepted.is_some() { TIME_TO_REFUSE } else { rest + OVERTIME }).await {
                Ok(Some(chunk)) => {
                    reader.feed(&chunk, |action, raw| self.take_event(cursor, action, raw))?;
                    cursor.as_of = self.connection.clock.now();
                }
                Ok(None) if accepted.is_some() => return Err(Fault::CutShort),
                Ok(None) => {
                    cursor.as_of = self.connection.clock.now();
                    return Ok(());
                }
                Err(Fault::Timeout(_)) if accepted.is_some() => {}
                Err(fault) => return Err(stalled(fault)),
            }
            if let Some(accepted) = accepted.take() {
                accepted();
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
