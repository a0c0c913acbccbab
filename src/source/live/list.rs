//! Listing one kind.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use http::StatusCode;

use super::backoff::Backoff;
use super::connection::Connection;
use super::discovery;
use super::error::Fault;
use super::query::{Age, Query};
use super::reply::{ListMeta, ListReader, Raw, Reply};
use super::update::{Subject, Update};
use crate::cluster::Gap;
use crate::model::{Key, Kind, Object, Text, Time};
use crate::source::wire::Decoder;

/// What the tasks of a session share. They all run on one thread.
pub struct Reader<'a> {
    pub connection: &'a Connection,
    /// One for all kinds, so that pods share what they have in common with their templates.
    decoder: RefCell<Decoder>,
    sink: &'a dyn Fn(Update),
}

/// Where a list ended, and so where a watch goes on.
pub struct Cursor {
    pub query: Query,
    pub version: Text,
    /// When it was last known to be up with the server.
    pub as_of: Time,
    pub skipped: Skipped,
}

/// The objects that can't be decoded, each with the reason.
#[derive(Default)]
pub struct Skipped(BTreeMap<Key, Text>);

impl Skipped {
    pub fn add(&mut self, key: Option<Key>, why: &str) {
        let key = key.unwrap_or_else(|| Key::global(&format!("unnamed object {}", self.0.len() + 1).into()));
        self.0.insert(key, why.into());
    }

    pub fn forget(&mut self, key: &Key) -> bool {
        self.0.remove(key).is_some()
    }

    pub fn update(&self, kind: Kind) -> Update {
        Update::Skipped(kind, self.0.last_key_value().map(|(key, why)| (self.0.len(), format!("{key}: {why}").into())))
    }
}

/// Whether one namespace will do, where all of them are forbidden.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    WholeCluster,
    AtLeastHome,
}

/// Returns the query that the server took, with its reply.
pub async fn ask(connection: &Connection, query: Query, reach: Reach, age: &Age) -> Result<(Query, Reply), Fault> {
    let may_narrow = reach == Reach::AtLeastHome && query.kind.api().is_namespaced();
    let attempt = async |query: Query| {
        let reply = connection.list(&paged(&query).aged(age)).await?;
        Ok::<_, Fault>((query, reply))
    };
    let in_reach = async |query: Query| match attempt(query.clone()).await {
        Err(fault) if may_narrow && fault.is(StatusCode::FORBIDDEN) => {
            attempt(query.within(&connection.home_namespace())).await
        }
        outcome => outcome,
    };
    match in_reach(query.clone()).await {
        Err(fault) if fault.is(StatusCode::NOT_FOUND) => {
            let version = discovery::other_version(connection, &query, fault).await?;
            in_reach(query.in_version(version)).await
        }
        outcome => outcome,
    }
}

/// Events come straight from etcd, which shouldn't be asked for all of them at once.
fn paged(query: &Query) -> Query {
    if query.kind == Kind::Event { query.clone().with("limit", "2000") } else { query.clone() }
}

impl<'a> Reader<'a> {
    pub fn new(connection: &'a Connection, sink: &'a dyn Fn(Update)) -> Self {
        Self { connection, decoder: RefCell::default(), sink }
    }

    pub fn send(&self, update: Update) {
        (self.sink)(update);
    }

    pub fn decode(&self, kind: Kind, raw: Raw<'_>) -> Result<Option<Object>, String> {
        raw.decode(&mut self.decoder.borrow_mut(), kind)
    }

    pub fn decode_value(&self, kind: Kind, value: serde_json::Value) -> Result<Option<Object>, String> {
        self.decoder.borrow_mut().decode_value(kind, value)
    }

    pub async fn list(&self, kind: Kind, reach: Reach, age: &Age) -> Result<Cursor, Fault> {
        let as_of = self.connection.clock.now();
        let (query, mut reply) = ask(self.connection, Query::of(kind), reach, age).await?;
        self.send(Update::ListBegan(kind));
        let mut skipped = Skipped::default();
        loop {
            let meta = self.read_page(kind, reply, &mut skipped).await?;
            if meta.next_page.is_empty() {
                self.send(skipped.update(kind));
                self.send(Update::ListEnded(kind, query.namespace.clone().map(Gap::OnlyNamespace)));
                return Ok(Cursor { query, version: meta.resource_version, as_of, skipped });
            }
            reply = self.connection.list(&paged(&query).with("continue", &meta.next_page)).await?;
        }
    }

    /// For a report, which can't wait for ever.
    pub async fn list_with_retries(&self, kind: Kind) -> Result<(), Fault> {
        const RETRIES: u32 = 4;

        let is_worth_retrying = |fault: &Fault| match kind {
            // A dead metrics server stays dead, and shouldn't delay the verdicts.
            Kind::NodeMetrics | Kind::PodMetrics => fault.is(StatusCode::TOO_MANY_REQUESTS),
            _ => fault.is_passing() || matches!(fault, Fault::Unreachable(_)),
        };
        let mut backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(2));
        loop {
            match self.list(kind, Reach::AtLeastHome, &Age::Any).await {
                Err(fault) if backoff.failures() < RETRIES && is_worth_retrying(&fault) => {
                    self.send(Update::Retrying);
                    tokio::time::sleep(backoff.next_pause().max(fault.retry_after())).await;
                }
                outcome => return outcome.map(drop),
            }
        }
    }

    /// Passes the objects on as they arrive.
    pub async fn read_page(&self, kind: Kind, mut reply: Reply, skipped: &mut Skipped) -> Result<ListMeta, Fault> {
        /// A chunk holds only a few objects, too few to wake the store's thread for.
        const BATCH: usize = 200;

        let mut reader = ListReader::new(reply.format);
        let mut objects = Vec::new();
        while let Some(chunk) = reply.chunk().await? {
            reader.feed(&chunk, |raw| match self.decode(kind, raw) {
                Ok(object) => objects.extend(object),
                Err(why) => skipped.add(raw.identity().key(), &why),
            })?;
            if objects.len() >= BATCH {
                self.send(Update::Listed(std::mem::take(&mut objects)));
            }
        }
        self.send(Update::Listed(objects));
        reader.finish()
    }

    /// Says why a kind couldn't be listed. What is known of it stays, unless it may no longer be read.
    pub fn report_failure(&self, kind: Kind, fault: &Fault) {
        log::info!("{}: {fault}", kind.api().plural);
        if let Some(gap) = fault.lasting_gap() {
            self.send(Update::ListBegan(kind));
            self.send(Update::Skipped(kind, None));
            self.send(Update::ListEnded(kind, Some(gap)));
            self.send(Update::Health(Subject::Kind(kind), None));
        } else {
            self.send(Update::Health(Subject::Kind(kind), Some(fault.trouble(self.connection.clock.now()))));
        }
    }

    /// Does `loading`, and if that takes long enough for a progress bar, finds out how many pods to expect.
    pub async fn while_counting_pods<T>(&self, loading: impl Future<Output = T>) -> T {
        let count = async {
            tokio::time::sleep(Duration::from_millis(700)).await;
            if let Ok(Some(others)) = self.count_other_pods().await {
                self.send(Update::ExpectedPods(others.saturating_add(1)));
            }
            std::future::pending().await
        };
        tokio::select! {
            outcome = loading => outcome,
            never = count => never,
        }
    }

    async fn count_other_pods(&self) -> Result<Option<usize>, Fault> {
        let reply = self.connection.list(&Query::pod_count()).await?;
        Ok(ListReader::meta(reply).await?.remaining_item_count)
    }
}
