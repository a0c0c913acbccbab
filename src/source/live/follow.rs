//! Keeping one kind current, whatever happens: a list, then one short watch after another.
//!
//! To a watch, a quiet cluster and a stalled link look the same. But the server ends each watch at the time that was
//! asked for, and that end comes behind every event, so it proves that none is held up on the way.

use std::ops::Range;
use std::time::{Duration, Instant};

use http::StatusCode;
use tokio::sync::watch;

use super::backoff::Backoff;
use super::error::Fault;
use super::heartbeat::{Break, Heartbeat};
use super::list::{Cursor, Reach, Reader};
use super::query::Age;
use super::update::{Subject, Update};
use crate::model::{Kind, Time};

/// With the overtime that a watch gets, and the probes after it, each of these stays within 30 seconds.
const VITAL_WATCH_SECONDS: Range<u64> = 12..16;
const WATCH_SECONDS: Range<u64> = 19..25;
/// Each watch of events is one on etcd itself. Some load balancers drop what is idle for four minutes.
const EVENT_WATCH_SECONDS: Range<u64> = 150..220;
const TRIAL_WATCH_SECONDS: Range<u64> = 3..4;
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
    breaks: watch::Receiver<Break>,
    subject: Subject,
    kind: Kind,
    /// Of the next list.
    age: Age,
    /// Why a list is not enough to call the kind current: it takes a watch that runs to its end.
    suspicion: Option<Fault>,
    denials_to_doubt: u32,
    reach: Reach,
    retries: Backoff,
    rechecks: Backoff,
}

impl<'a> Follower<'a> {
    pub fn new(reader: &'a Reader<'a>, heartbeat: &'a Heartbeat, kind: Kind) -> Self {
        let subject = Subject::Kind(kind);
        let longest_pause = Duration::from_secs(if subject.is_vital() { 15 } else { 30 });
        Self {
            reader,
            heartbeat,
            breaks: heartbeat.breaks(),
            subject,
            kind,
            age: Age::Any,
            suspicion: None,
            denials_to_doubt: 0,
            reach: Reach::AtLeastHome,
            retries: Backoff::new(Duration::from_millis(250), longest_pause),
            rechecks: Backoff::new(Duration::from_secs(15), Duration::from_mins(5)),
        }
    }

    pub async fn run(mut self) {
        let mut shows_progress = self.kind == Kind::Pod;
        let mut as_of = self.reader.connection.clock.now();
        loop {
            let age = self.next_age();
            let listing = self.reader.list(self.kind, self.reach, &age);
            let outcome = if std::mem::take(&mut shows_progress) {
                Box::pin(self.reader.while_counting_pods(listing)).await
            } else {
                listing.await
            };
            let pause = match outcome {
                Ok(mut cursor) => {
                    let pause = self.keep_watching(&mut cursor).await;
                    as_of = cursor.as_of;
                    pause
                }
                Err(fault) => self.list_failed(&fault, as_of).await,
            };
            self.heartbeat.pause(pause).await;
        }
    }

    /// A floor is tried only once: after etcd was restored from a backup, no list is as new.
    fn next_age(&mut self) -> Age {
        let latest_break = self.breaks.borrow_and_update();
        if latest_break.has_changed() && *latest_break == Break::Rewind {
            self.age = Age::Latest;
        }
        if self.age == Age::Latest { Age::Latest } else { std::mem::replace(&mut self.age, Age::Any) }
    }

    /// Returns the pause before the next list, once only a list will do.
    async fn keep_watching(&mut self, cursor: &mut Cursor) -> Duration {
        self.rechecks.reset();
        self.denials_to_doubt = DENIALS_DOUBTED;
        self.reach = if cursor.query.namespace.is_none() { Reach::WholeCluster } else { Reach::AtLeastHome };
        self.age = Age::Any;
        self.tell(self.suspicion.as_ref(), cursor.as_of);
        let mut just_listed = true;
        let pause = loop {
            let (start, version) = (Instant::now(), cursor.version.clone());
            let outcome = self.watch(cursor).await;
            if start.elapsed() > STEADY && self.suspicion.is_none() {
                self.retries.reset();
            }
            match &outcome {
                Ok(()) => {}
                Err(fault) if just_listed && fault.is(StatusCode::FORBIDDEN) => return self.poll(cursor),
                Err(fault) if fault.is(StatusCode::METHOD_NOT_ALLOWED) => return self.poll(cursor),
                Err(fault @ Fault::Stalled(_)) => break self.suspect(fault, cursor),
                Err(fault) if needs_list(fault) => break self.failed(fault, cursor.as_of),
                Err(fault) => self.heartbeat.pause(self.failed(fault, cursor.as_of)).await,
            }
            just_listed = false;
            if self.breaks.has_changed().unwrap_or_default() {
                break Duration::ZERO;
            }
            match self.can_go_on(cursor, cursor.version == version).await {
                Ok(true) if outcome.is_ok() => self.proved(start).await,
                Ok(true) => {}
                Ok(false) => break Duration::ZERO,
                Err(fault @ Fault::Rewound) => {
                    // Once is enough for the others, should the server's cache stay ahead of its storage.
                    if self.suspicion != Some(Fault::Rewound) {
                        self.heartbeat.announce(Break::Rewind);
                    }
                    self.age = Age::Latest;
                    return self.suspect(&fault, cursor);
                }
                // The watch may work all the same, as when etcd is slow.
                Err(fault) => self.heartbeat.pause(self.suspect(&fault, cursor)).await,
            }
        };
        // A new list from a lagging server must not go back in time.
        self.age = cursor.version.non_empty().cloned().map_or(Age::Any, Age::NoOlderThan);
        pause
    }

    /// Ends early, as a success, at a break.
    async fn watch(&self, cursor: &mut Cursor) -> Result<(), Fault> {
        let seconds = fastrand::u64(match self.kind {
            _ if self.suspicion.is_some() => TRIAL_WATCH_SECONDS,
            _ if self.subject.is_vital() => VITAL_WATCH_SECONDS,
            Kind::Event => EVENT_WATCH_SECONDS,
            _ => WATCH_SECONDS,
        });
        let accepted = || {
            if self.suspicion.is_none() {
                self.reader.send(Update::Health(self.subject, None));
            }
        };
        let mut breaks = self.breaks.clone();
        tokio::select! {
            outcome = self.reader.watch(cursor, Duration::from_secs(seconds), accepted) => outcome,
            fault = self.heartbeat.is_lost() => Err(fault),
            _ = breaks.changed() => Ok(()),
        }
    }

    /// Whether a watch from the cursor would bring all that has changed. The pods and the nodes ask on behalf of all.
    async fn can_go_on(&self, cursor: &Cursor, was_quiet: bool) -> Result<bool, Fault> {
        if !self.subject.is_vital() {
            return Ok(true);
        }
        let connection = self.reader.connection;
        let ask = async {
            // Even with no event to send, a server that is ahead sends a bookmark.
            if was_quiet && connection.is_ahead_of(cursor).await? {
                return Ok(false);
            }
            if connection.has_gone_back_from(cursor).await? { Err(Fault::Rewound) } else { Ok(true) }
        };
        match ask.await {
            // If that is meant for the watch too, the watch will be told.
            Err(fault) if fault.code().is_some_and(|code| code.is_client_error()) => Ok(true),
            outcome => outcome,
        }
    }

    async fn proved(&mut self, start: Instant) {
        /// For a server that ends each watch at once.
        const SHORTEST_ROUND: Duration = Duration::from_secs(1);

        if self.suspicion.take().is_some() || self.retries.failures() > 0 {
            self.tell(None, self.reader.connection.clock.now());
        }
        self.retries.reset();
        tokio::time::sleep(SHORTEST_ROUND.saturating_sub(start.elapsed())).await;
    }

    async fn list_failed(&mut self, fault: &Fault, as_of: Time) -> Duration {
        if fault.lasting_gap().is_none() {
            return self.failed(fault, as_of);
        }
        if self.denials_to_doubt > 0 {
            // A gateway that refuses everything says nothing about this kind, or about rights.
            self.denials_to_doubt -= u32::from(self.reader.connection.serves_pods().await.is_ok());
            return self.failed(fault, as_of);
        }
        let may_narrow = std::mem::replace(&mut self.reach, Reach::AtLeastHome) == Reach::WholeCluster;
        // With no pods at all the screen would say that nothing is stuck, so the last ones stay, with their age.
        if may_narrow || self.kind == Kind::Pod {
            return self.failed(fault, as_of);
        }
        self.reader.report_failure(self.kind, fault);
        self.retries.reset();
        self.rechecks.next_pause()
    }

    fn suspect(&mut self, fault: &Fault, cursor: &Cursor) -> Duration {
        self.suspicion = Some(fault.clone());
        self.failed(fault, cursor.as_of)
    }

    fn failed(&mut self, fault: &Fault, as_of: Time) -> Duration {
        log::warn!("{}: {fault}", self.kind.api().plural);
        if !fault.is(StatusCode::GONE) {
            self.heartbeat.doubt();
        }
        let pause = self.retries.next_pause().max(fault.retry_after());
        if self.subject.is_vital() || self.suspicion.is_some() || self.retries.failures() >= FAILURES_WORTH_TELLING {
            self.tell(Some(fault), as_of);
        }
        pause
    }

    fn tell(&self, fault: Option<&Fault>, as_of: Time) {
        if fault.is_none() && self.kind == Kind::Pod && self.retries.failures() > 0 {
            self.heartbeat.end_pauses();
        }
        self.reader.send(Update::Health(self.subject, fault.map(|fault| fault.trouble(as_of))));
    }

    /// From now on it is as old as its last list.
    fn poll(&mut self, cursor: &Cursor) -> Duration {
        self.suspicion = self.subject.is_vital().then_some(Fault::Unwatched(self.kind.api().plural, POLL_INTERVAL));
        self.tell(self.suspicion.as_ref(), cursor.as_of);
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
