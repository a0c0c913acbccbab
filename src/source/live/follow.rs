//! Keeping one kind current, whatever happens: a list, then one watch after another.

use std::time::{Duration, Instant};

use http::StatusCode;

use super::backoff::Backoff;
use super::error::Fault;
use super::heartbeat::Heartbeat;
use super::list::{Cursor, Reach, Reader};
use super::update::{Subject, Trouble, Update};
use crate::model::{Kind, Text};

/// A watch that lasts this long shows that the trouble before it is over.
const STEADY: Duration = Duration::from_secs(10);
/// For a kind that may be listed but not watched.
const POLL_INTERVAL: Duration = Duration::from_secs(30);
/// A server that is starting denies everything until it has read its roles, so lost rights aren't believed at once.
const DENIALS_DOUBTED: u32 = 3;
/// Fewer failures in a row than this are routine, and would only make verdicts flicker.
const FAILURES_WORTH_TELLING: u32 = 3;

pub struct Follower<'a> {
    reader: &'a Reader<'a>,
    heartbeat: &'a Heartbeat,
    kind: Kind,
    /// The last version seen, so that a new list from a lagging server doesn't go back in time.
    floor: Option<Text>,
    denials_to_doubt: u32,
    reach: Reach,
    retries: Backoff,
    rechecks: Backoff,
}

impl<'a> Follower<'a> {
    pub fn new(reader: &'a Reader<'a>, heartbeat: &'a Heartbeat, kind: Kind) -> Self {
        Self {
            reader,
            heartbeat,
            kind,
            floor: None,
            denials_to_doubt: 0,
            reach: Reach::AtLeastHome,
            retries: Backoff::new(Duration::from_millis(250), Duration::from_secs(30)),
            rechecks: Backoff::new(Duration::from_secs(15), Duration::from_mins(5)),
        }
    }

    pub async fn run(mut self) {
        let mut shows_progress = self.kind == Kind::Pod;
        loop {
            self.heartbeat.is_back().await;
            // The floor is tried only once: after etcd was restored from a backup, no list is as new.
            let floor = self.floor.take();
            let listing = self.reader.list(self.kind, self.reach, floor.as_deref());
            let outcome = if std::mem::take(&mut shows_progress) {
                Box::pin(self.reader.while_counting_pods(listing)).await
            } else {
                listing.await
            };
            let pause = match outcome {
                Ok(cursor) => self.keep_watching(cursor).await,
                Err(fault) => self.list_failed(&fault),
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// Returns the pause before the next list, once only a list will do.
    async fn keep_watching(&mut self, mut cursor: Cursor) -> Duration {
        self.rechecks.reset();
        self.denials_to_doubt = DENIALS_DOUBTED;
        self.reach = if cursor.query.namespace.is_none() { Reach::WholeCluster } else { Reach::AtLeastHome };
        let mut just_listed = true;
        loop {
            let start = Instant::now();
            let outcome = tokio::select! {
                outcome = self.reader.watch(&mut cursor) => outcome,
                fault = self.heartbeat.is_lost() => Err(fault),
            };
            if start.elapsed() > STEADY {
                self.retries.reset();
            }
            let pause = match outcome {
                Ok(()) => self.retries.next_pause(),
                Err(fault) if just_listed && fault.is(StatusCode::FORBIDDEN) => return self.poll(),
                Err(fault) if fault.is(StatusCode::METHOD_NOT_ALLOWED) => return self.poll(),
                Err(fault) if needs_list(&fault) => {
                    self.floor = cursor.version.non_empty().cloned();
                    return self.failed(&fault);
                }
                Err(fault) => self.failed(&fault),
            };
            just_listed = false;
            tokio::time::sleep(pause).await;
            self.heartbeat.is_back().await;
        }
    }

    fn list_failed(&mut self, fault: &Fault) -> Duration {
        if fault.lasting_gap().is_none() {
            return self.failed(fault);
        }
        if self.denials_to_doubt > 0 {
            self.denials_to_doubt -= 1;
            return self.failed(fault);
        }
        let may_narrow = std::mem::replace(&mut self.reach, Reach::AtLeastHome) == Reach::WholeCluster;
        // With no pods at all the screen would say that nothing is stuck, so the last ones stay, with their age.
        if may_narrow || self.kind == Kind::Pod {
            return self.failed(fault);
        }
        self.reader.report_failure(self.kind, fault);
        self.retries.reset();
        self.rechecks.next_pause()
    }

    fn failed(&mut self, fault: &Fault) -> Duration {
        if fault.code().is_none() || fault.needs_login() {
            self.heartbeat.doubt();
        }
        let pause = self.retries.next_pause().max(fault.retry_after());
        let subject = Subject::Kind(self.kind);
        if subject.is_vital() || self.retries.failures() >= FAILURES_WORTH_TELLING {
            self.reader.send(Update::Health(subject, Some(fault.trouble(chrono::Utc::now()))));
        }
        pause
    }

    fn poll(&self) -> Duration {
        let subject = Subject::Kind(self.kind);
        if subject.is_vital() {
            let why = format!("may not watch {}: listing them every {POLL_INTERVAL:?}", self.kind.api().plural);
            let trouble = Trouble { since: chrono::Utc::now(), why: why.into(), needs_login: false };
            self.reader.send(Update::Health(subject, Some(trouble)));
        }
        POLL_INTERVAL
    }
}

/// Whether a watch from the same version would only fail in the same way.
fn needs_list(fault: &Fault) -> bool {
    match fault {
        Fault::Garbled(_) => true,
        Fault::Status { message, .. } if message.contains("Too large resource version") => true,
        Fault::Status { code, .. } => {
            code.is_client_error() && !matches!(*code, StatusCode::UNAUTHORIZED | StatusCode::TOO_MANY_REQUESTS)
        }
        _ => false,
    }
}
