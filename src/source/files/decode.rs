//! Decoding objects in batches: on a second thread, and on the reading one whenever the second falls behind.
//! A third puts the results back in order and hands them on, so that the cluster is built while its file is read.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, SyncSender, TrySendError, channel, sync_channel};
use std::thread;

use serde::Deserialize;
use serde_json::Value;

use super::error::{Error, Fault};
use super::newest::Newest;
use super::text::Span;
use crate::cluster::Change;
use crate::model::{Key, Kind, Meta, Object, Text, Time, WorkloadId, WorkloadKind};
use crate::source::wire::Decoder;

const BATCH_BYTES: usize = 256 << 10;
const QUEUED_BATCHES: usize = 4;

/// What a batch held.
#[derive(Default)]
pub struct Decoded {
    pub changes: Vec<Change>,
    /// The file and the line of each object that is put.
    pub lines: Vec<(Text, usize)>,
    pub newest: Option<Time>,
    /// How many ready pods each controller reports.
    pub ready: Vec<(WorkloadId, usize)>,
}

/// With the number of its batch.
type Outcome = (usize, Result<Decoded, Error>);

#[derive(Default)]
struct Batch {
    number: usize,
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    kind: Kind,
    range: Range<usize>,
    file: Text,
    line: usize,
}

/// Takes objects to decode.
pub struct Queue {
    batch: Batch,
    sender: SyncSender<Batch>,
    own: Worker,
}

/// An earlier object had a fault, which [`run`] reports.
pub struct Stopped;

/// Gives `consume` all that `produce` queues, in that order. Of several faults, the first in the input is reported.
pub fn run(
    namespace: Option<&Text>,
    produce: impl FnOnce(&mut Queue) -> Result<(), Error>,
    consume: impl FnMut(Decoded) + Send,
) -> Result<(), Error> {
    let (sender, batches) = sync_channel(QUEUED_BATCHES);
    let (done, outcomes) = channel();
    let mut helper = Worker::new(namespace, done.clone());
    let own = Worker::new(namespace, done);
    thread::scope(|scope| {
        scope.spawn(move || batches.into_iter().try_for_each(|batch| helper.decode(&batch)));
        let consumer = scope.spawn(|| in_order(outcomes, consume));
        let mut queue = Queue { batch: Batch::default(), sender, own };
        let produced = produce(&mut queue);
        queue.finish();
        consumer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(produced)
    })
}

fn in_order(outcomes: Receiver<Outcome>, mut consume: impl FnMut(Decoded)) -> Result<(), Error> {
    let mut early = BTreeMap::new();
    let mut next = 0;
    for (number, outcome) in outcomes {
        early.insert(number, outcome);
        while let Some(outcome) = early.remove(&next) {
            consume(outcome?);
            next += 1;
        }
    }
    Ok(())
}

impl Queue {
    pub fn push(&mut self, kind: Kind, span: Span<'_>, file: &Text) -> Result<(), Stopped> {
        let Batch { number, bytes, entries } = &mut self.batch;
        let range = bytes.len()..bytes.len() + span.bytes.len();
        entries.push(Entry { kind, range, file: file.clone(), line: span.line });
        bytes.extend_from_slice(span.bytes);
        if bytes.len() < BATCH_BYTES {
            return Ok(());
        }
        let next = Batch { number: *number + 1, bytes: Vec::with_capacity(BATCH_BYTES * 9 / 8), entries: Vec::new() };
        match self.sender.try_send(std::mem::replace(&mut self.batch, next)) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(batch)) => self.own.decode(&batch),
            Err(TrySendError::Disconnected(_)) => Err(Stopped),
        }
    }

    fn finish(mut self) {
        self.own.decode(&self.batch).ok();
    }
}

struct Worker {
    decoder: Decoder,
    newest: Newest,
    done: Sender<Outcome>,
}

impl Worker {
    fn new(namespace: Option<&Text>, done: Sender<Outcome>) -> Self {
        Self { decoder: Decoder::in_namespace(namespace), newest: Newest::default(), done }
    }

    fn decode(&mut self, batch: &Batch) -> Result<(), Stopped> {
        self.newest.scan(&batch.bytes);
        let mut decoded = Decoded { newest: self.newest.time, ..Decoded::default() };
        let outcome = batch.entries.iter().try_for_each(|entry| {
            let span = Span { bytes: &batch.bytes[entry.range.clone()], line: entry.line };
            match decode(&mut self.decoder, entry, span)? {
                Some(object) => {
                    decoded.ready.extend(ready_pods(&object, span));
                    decoded.changes.push(Change::Put(object));
                    decoded.lines.push((entry.file.clone(), entry.line));
                }
                None if entry.kind == Kind::Pod => decoded.changes.extend(finished_pod(&self.decoder, span)),
                None => {}
            }
            Ok(())
        });
        self.done.send((batch.number, outcome.map(|()| decoded))).map_err(|_| Stopped)
    }
}

/// What an API server wrote decodes at the first try. What a person wrote may take a slower, more forgiving one.
fn decode(decoder: &mut Decoder, entry: &Entry, span: Span<'_>) -> Result<Option<Object>, Error> {
    if let Ok(object) = decoder.decode_exact_json(entry.kind, span.bytes) {
        return Ok(object);
    }
    let mut value: Value = span.parse(&entry.file)?;

    let name = |field| value.get("metadata")?.get(field)?.as_str().map(Text::new);
    let key = Key { namespace: name("namespace").unwrap_or_default(), name: name("name").unwrap_or_default() };
    // The API server would make up the rest of the name.
    if let (Some(prefix), true) = (name("generateName"), key.name.is_empty()) {
        value["metadata"]["name"] = format!("{prefix}{}", entry.line).into();
    }
    match decoder.decode_value(entry.kind, value) {
        Ok(object) => Ok(object),
        // Files of settings look like custom resources too, and need not even have a name. Nearly every ConfigMap is
        // one that isn't read.
        Err(_) if entry.kind == Kind::Custom || entry.kind.is_config_map() => Ok(None),
        Err(cause) => {
            let object = format!("{} {key}", entry.kind.api().kind).trim_end().to_owned();
            Err(Fault::Malformed { object, cause }.at(&entry.file, entry.line))
        }
    }
}

/// The model has no use for this count, but it shows whether a dump is complete.
fn ready_pods(object: &Object, span: Span<'_>) -> Option<(WorkloadId, usize)> {
    #[derive(Deserialize)]
    struct Controller {
        status: Status,
    }

    #[derive(Deserialize)]
    struct Status {
        #[serde(default, rename = "readyReplicas", alias = "numberReady")]
        ready: usize,
    }

    let (kind, _) = object.as_workload().filter(|(kind, _)| kind.group() == WorkloadKind::Deployment.group())?;
    let controller: Controller = serde_json::from_slice(span.bytes).ok()?;
    Some((WorkloadId::new(kind, object.key()), controller.status.ready))
}

/// A pod that has ended no longer counts, even if an earlier file has it running.
fn finished_pod(decoder: &Decoder, span: Span<'_>) -> Option<Change> {
    #[derive(Deserialize)]
    struct Named {
        metadata: Meta,
    }

    let named: Named = serde_json::from_slice(span.bytes).ok()?;
    let Meta { namespace, name, .. } = named.metadata;
    Some(Change::Delete(Kind::Pod, Key::new(&decoder.namespace(&namespace), &name)))
}
