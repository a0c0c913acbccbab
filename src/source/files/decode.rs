//! Decoding objects in batches: on a second thread, and on the reading one whenever the second falls behind.

use std::ops::Range;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::thread;

use serde::Deserialize;
use serde_json::Value;

use super::error::{Error, Fault};
use super::lenient::Lenient;
use super::newest::Newest;
use super::text::Span;
use crate::cluster::Change;
use crate::model::{Key, Kind, Meta, Object, Text, Time, WorkloadId};
use crate::source::wire::json::drop_nulls;
use crate::source::wire::{Api, Decoder};

const BATCH_BYTES: usize = 256 << 10;
const QUEUED_BATCHES: usize = 4;

#[derive(Default)]
pub struct Decoded {
    /// In the order of the input.
    pub changes: Vec<Change>,
    pub newest: Option<Time>,
    /// How many ready pods each controller reports.
    pub ready: Vec<(WorkloadId, usize)>,
}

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

/// A worker met a fault, which [`run`] reports.
pub struct Stopped;

/// Decodes all that `produce` queues. Of several faults, the first in the input is reported.
pub fn run(produce: impl FnOnce(&mut Queue) -> Result<(), Error>) -> Result<Decoded, Error> {
    let (sender, receiver) = sync_channel(QUEUED_BATCHES);
    let (produced, workers) = thread::scope(|scope| {
        let helper = scope.spawn(move || {
            let mut worker = Worker::default();
            receiver.into_iter().try_for_each(|batch| worker.decode(&batch)).ok();
            worker
        });
        let mut queue = Queue { batch: Batch::default(), sender, own: Worker::default() };
        let produced = produce(&mut queue);
        let Queue { batch, sender, mut own } = queue;
        drop(sender);
        own.decode(&batch).ok();
        (produced, [own, helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))])
    });
    let newest = workers.iter().filter_map(|worker| worker.newest.time).max();
    let mut batches: Vec<_> = workers.into_iter().flat_map(|worker| worker.done).collect();
    batches.sort_by_key(|(number, _)| *number);
    let mut all = Decoded { newest, ..Decoded::default() };
    for (_, batch) in batches {
        let batch = batch?;
        all.changes.extend(batch.changes);
        all.ready.extend(batch.ready);
    }
    produced.map(|()| all)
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
}

#[derive(Default)]
struct Worker {
    decoder: Decoder,
    newest: Newest,
    done: Vec<(usize, Result<Decoded, Error>)>,
}

impl Worker {
    fn decode(&mut self, batch: &Batch) -> Result<(), Stopped> {
        self.newest.scan(&batch.bytes);
        let mut decoded = Decoded::default();
        let outcome = batch.entries.iter().try_for_each(|entry| {
            let span = Span { bytes: &batch.bytes[entry.range.clone()], line: entry.line };
            match decode(&mut self.decoder, entry, span)? {
                Some(object) => {
                    decoded.ready.extend(ready_pods(&object, span));
                    decoded.changes.push(Change::Put(object));
                }
                None if entry.kind == Kind::Pod => decoded.changes.extend(finished_pod(span)),
                None => {}
            }
            Ok(())
        });
        let stopped = outcome.is_err();
        self.done.push((batch.number, outcome.map(|()| decoded)));
        if stopped { Err(Stopped) } else { Ok(()) }
    }
}

/// What an API server wrote decodes at the first try. What a person wrote may take a slower, more forgiving one.
fn decode(decoder: &mut Decoder, entry: &Entry, span: Span<'_>) -> Result<Option<Object>, Error> {
    if let Ok(object) = decoder.decode(entry.kind, &mut serde_json::Deserializer::from_slice(span.bytes)) {
        return Ok(object);
    }
    let mut value: Value = span.parse(&entry.file)?;
    drop_nulls(&mut value);
    let name = |field| value.get("metadata")?.get(field)?.as_str().map(Text::new);
    let key = Key { namespace: name("namespace").unwrap_or_default(), name: name("name").unwrap_or_default() };
    // The API server would make up the rest of the name.
    if let (Some(prefix), true) = (name("generateName"), key.name.is_empty()) {
        value["metadata"]["name"] = format!("{prefix}{}", entry.line).into();
    }
    let mut track = serde_path_to_error::Track::new();
    decoder.decode(entry.kind, serde_path_to_error::Deserializer::new(Lenient(value), &mut track)).map_err(|error| {
        let cause = match track.path().to_string().as_str() {
            "." => error.to_string(),
            path => format!("{path}: {error}"),
        };
        let object = format!("{} {key}", Api::of(entry.kind).kind).trim_end().to_owned();
        Fault::Malformed { object, cause }.at(&entry.file, entry.line)
    })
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

    let (Object::Deployment(_) | Object::ReplicaSet(_) | Object::StatefulSet(_) | Object::DaemonSet(_)) = object else {
        return None;
    };
    let controller: Controller = serde_json::from_slice(span.bytes).ok()?;
    Some((WorkloadId::new(Api::of(object.kind()).kind, object.key()), controller.status.ready))
}

/// A pod that has ended no longer counts, even if an earlier file has it running.
fn finished_pod(span: Span<'_>) -> Option<Change> {
    #[derive(Deserialize)]
    struct Named {
        metadata: Meta,
    }

    let named: Named = serde_json::from_slice(span.bytes).ok()?;
    let Meta { namespace, name, .. } = named.metadata;
    Some(Change::Delete(Kind::Pod, Key::new(namespace.non_empty().unwrap_or(&Text::constant("default")), &name)))
}
