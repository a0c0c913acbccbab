//! Fetching the few custom resources that bear on waiting pods. A cluster may have thousands that don't.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use tokio::sync::watch;

use super::discovery::Catalogue;
use super::error::Fault;
use super::heartbeat::Heartbeat;
use super::list::Reader;
use super::query::{Age, Query, Resource};
use super::reply::ListReader;
use super::update::Update;
use crate::cluster::{Cluster, Gap};
use crate::model::{Key, Kind, Object, Reference};
use crate::views::wanted::{self, Workloads};

const REQUESTS_AT_ONCE: usize = 6;
/// Custom resources are polled, since which of them matter changes with the pods that wait.
const MAX_AGE: Duration = Duration::from_secs(20);
const CATALOGUE_MAX_AGE: Duration = Duration::from_mins(5);
const PAUSE: Duration = Duration::from_millis(500);

struct Answer {
    objects: Vec<Object>,
    gap: Option<Gap>,
}

#[derive(Default)]
pub struct Lookups {
    catalogue: Option<(Catalogue, Instant)>,
    answers: BTreeMap<Reference, Answer>,
    stale: BTreeSet<Reference>,
}

impl Lookups {
    /// Fetches what is wanted and isn't known yet, or is stale. Returns whether there was any such, and then sends all.
    pub async fn fetch(&mut self, reader: &Reader<'_>, wanted: &BTreeSet<Reference>) -> bool {
        self.answers.retain(|reference, _| wanted.contains(reference));
        let is_due = |reference: &&Reference| !self.answers.contains_key(reference) || self.stale.contains(reference);
        let due = wanted.iter().filter(is_due).collect_vec();
        if due.is_empty() {
            return false;
        }
        self.catalogue.take_if(|(_, time)| time.elapsed() > CATALOGUE_MAX_AGE);
        let (catalogue, _) = self.catalogue.get_or_insert_with(|| (Catalogue::default(), Instant::now()));
        catalogue.forget_failure();
        let mut resources = Vec::new();
        for reference in due {
            resources.push((reference, catalogue.find(reader.connection, reference).await));
        }
        let list = async |(reference, resource): (_, Result<Resource, Fault>)| match resource {
            Ok(resource) => (reference, list(reader, reference, &resource).await),
            Err(fault) => (reference, Err(fault)),
        };
        let outcomes: Vec<_> = stream::iter(resources).map(list).buffer_unordered(REQUESTS_AT_ONCE).collect().await;
        for (reference, outcome) in outcomes {
            self.note(reference, outcome);
        }
        self.stale.clear();
        self.send(reader);
        true
    }

    /// What was known stays through a passing fault.
    fn note(&mut self, reference: &Reference, outcome: Result<Vec<Object>, Fault>) {
        let known = self.answers.remove(reference).map(|answer| answer.objects).unwrap_or_default();
        let (objects, gap) = match outcome {
            Ok(objects) => (objects, None),
            Err(Fault::NotInstalled) => (Vec::new(), None),
            Err(fault) => match fault.lasting_gap() {
                Some(gap) => (Vec::new(), Some(gap)),
                None => (known, Some(Gap::Failed(fault.to_string().into()))),
            },
        };
        self.answers.insert(reference.clone(), Answer { objects, gap });
    }

    fn send(&self, reader: &Reader<'_>) {
        let gap = |(reference, answer): (&Reference, &Answer)| Some((reference.qualified_kind(), answer.gap.clone()?));
        reader.send(Update::ListBegan(Kind::Custom));
        reader.send(Update::Listed(self.answers.values().flat_map(|answer| answer.objects.clone()).collect()));
        reader.send(Update::ListEnded(Kind::Custom, None));
        reader.send(Update::CustomGaps(self.answers.iter().filter_map(gap).collect()));
    }
}

/// By a list even for one name, which needs no further right and works without knowing the namespace.
async fn list(reader: &Reader<'_>, reference: &Reference, resource: &Resource) -> Result<Vec<Object>, Fault> {
    let mut reply = reader.connection.list(&Query::of_custom(resource, reference).aged(&Age::Any)).await?;
    let mut items = ListReader::new(reply.format);
    let mut objects = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        items.feed(&chunk, |raw| {
            if let Ok(Some(Object::Custom(object))) = reader.decode(Kind::Custom, raw) {
                objects.push(Object::Custom(object.with_type(&resource.api_version, &reference.kind)));
            }
        })?;
    }
    items.finish().map(|_| objects)
}

impl Reader<'_> {
    /// Keeps up with what the latest snapshot calls for, and says whose usage it calls for.
    pub async fn follow_lookups(
        &self,
        heartbeat: &Heartbeat,
        mut snapshots: watch::Receiver<Option<Arc<Cluster>>>,
        usage: &watch::Sender<Vec<Key>>,
    ) {
        let mut lookups = Lookups::default();
        let mut renewed = Instant::now();
        // From then on, the history has what becomes of their nodes.
        let mut has_placements = false;
        loop {
            heartbeat.is_back().await;
            if renewed.elapsed() > MAX_AGE {
                renewed = Instant::now();
                lookups.stale = lookups.answers.keys().cloned().collect();
            }
            let latest = snapshots.borrow_and_update().clone().filter(|cluster| !cluster.coverage.is_loading());
            if let Some(cluster) = latest {
                let (resources, pods) = (wanted::custom_resources(&cluster, Workloads::InUse), wanted::usage(&cluster));
                let namespaces = if has_placements { BTreeSet::new() } else { wanted::placements(&cluster) };
                drop(cluster);
                usage.send_if_modified(|known| std::mem::replace(known, pods) != *known);
                tokio::join!(lookups.fetch(self, &resources), self.fetch_placements(&namespaces));
                has_placements = true;
            }
            tokio::time::sleep(PAUSE).await;
            let _ = tokio::time::timeout(MAX_AGE, snapshots.changed()).await;
        }
    }
}
