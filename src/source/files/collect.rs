//! Telling the kind of each piece of a file, and what the files say about themselves.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::completeness::Signs;
use super::decode::{self, Decoded, Queue};
use super::error::{Error, Fault};
use super::input::{File, Source};
use super::layout;
use super::limits::{Limit, MAX_LAYERS, MAX_OBJECTS};
use super::pod_templates;
use super::snapshot::{FORMAT, Header};
use super::syntax;
use super::text::{Piece, Span};
use super::types::Type;
use super::validate::validate;
use crate::model::{CustomWorkload, Kind, Text, Version};

/// What the files say beside their objects.
#[derive(Default)]
pub struct Facts {
    /// The kinds of which there is an object, or a list that says that there are none.
    pub kinds: BTreeSet<Kind>,
    pub version: Option<Version>,
    pub snapshot: Option<Header>,
    pub signs: Signs,
    /// For manifests: the objects with a pod template whose kind isn't read.
    pub passed_over: Vec<Text>,
    /// The files with an object whose kind nothing tells.
    pub kindless: BTreeSet<Text>,
}

struct Collector<'a> {
    queue: &'a mut Queue,
    facts: &'a mut Facts,
    purpose: Purpose<'a>,
    /// The list whose items are coming in.
    list: Option<List>,
    /// Objects and lists of any kind, read or not.
    seen: usize,
    queued: usize,
}

struct List {
    /// The type of its items, if it came before them.
    items: Option<Type>,
    untyped: Option<Held>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Dump,
    /// To be applied, with this namespace for the objects that name none.
    Manifests(Option<&'a Text>),
    /// The same, but they must be whole, and each template of a kind that isn't read gives one pod.
    Review(Option<&'a Text>),
}

impl Purpose<'_> {
    /// In a dump any custom resource may turn out to own something.
    fn takes_custom(self, group: &str, kind: &str) -> bool {
        matches!(self, Self::Dump) || CustomWorkload::find(group, kind).is_some()
    }
}

/// Gives `consume` the objects of all the sources, in order.
pub fn read(sources: &[Source<'_>], purpose: Purpose<'_>, consume: impl FnMut(Decoded) + Send) -> Result<Facts, Error> {
    let mut facts = Facts::default();
    let produce = |queue: &mut Queue| {
        let mut collector = Collector { queue, facts: &mut facts, purpose, list: None, seen: 0, queued: 0 };
        sources.iter().try_for_each(|source| collector.source(source))
    };
    let namespace = match purpose {
        Purpose::Dump => None,
        Purpose::Manifests(namespace) | Purpose::Review(namespace) => namespace,
    };
    decode::run(namespace, produce, consume).map(|()| facts)
}

impl Collector<'_> {
    fn source(&mut self, source: &Source<'_>) -> Result<(), Error> {
        let seen = self.seen;
        source.each_file(&mut |file, reader| {
            self.facts.signs.note_file(&file.name);
            syntax::split(file, reader, &mut |piece| self.piece(file, piece))
        })?;
        let fault = if matches!(self.purpose, Purpose::Dump) { Fault::NoObjects } else { Fault::NoManifests };
        if self.seen == seen { Err(fault.in_file(&source.name())) } else { Ok(()) }
    }

    fn piece(&mut self, file: &File, piece: Piece<'_>) -> Result<(), Error> {
        match piece {
            Piece::Item { span, head } => {
                let mut list = match self.list.take() {
                    Some(list) => list,
                    None => Self::open_list(file, head)?,
                };
                self.item(file, span, &mut list)?;
                self.list = Some(list);
                Ok(())
            }
            Piece::Document(span) => match self.list.take() {
                Some(list) => self.close_list(file, span, list),
                None => self.object(file, span, &Type::of(span, file)?, 0),
            },
        }
    }

    /// A fault in the head is reported at the list's end, when the whole of it is parsed.
    fn open_list(file: &File, head: &[u8]) -> Result<List, Error> {
        let envelope: Envelope = serde_json::from_slice(&[head, b"]}"].concat()).unwrap_or_default();
        envelope.check_format(file)?;
        Ok(List { items: envelope.own_type().of_items().filter(|items| items.api_version.is_some()), untyped: None })
    }

    fn item(&mut self, file: &File, span: Span<'_>, list: &mut List) -> Result<(), Error> {
        if let Some(items) = &list.items {
            return self.object(file, span, items, 0);
        }
        let own = Type::of(span, file)?;
        if own.kind.is_some() {
            return self.object(file, span, &own, 0);
        }
        list.untyped.get_or_insert_default().push(span).map_err(|error| file.fault(error))
    }

    fn close_list(&mut self, file: &File, span: Span<'_>, list: List) -> Result<(), Error> {
        let items = self.envelope(file, span)?.unwrap_or_default();
        list.untyped.map_or(Ok(()), |held| held.replay(file, |span| self.object(file, span, &items, 0)))
    }

    /// Takes note of what a list says about itself, and returns the type of its items if they share one.
    fn envelope(&mut self, file: &File, span: Span<'_>) -> Result<Option<Type>, Error> {
        let envelope: Envelope = span.parse(&file.name)?;
        envelope.check_format(file)?;
        if let Some(header) = &envelope.unpend {
            let fault = |error: serde_json::Error| Fault::Json(format!("the snapshot's header: {error}"));
            let header = Header::deserialize(header).map_err(|error| file.fault(fault(error)))?;
            self.facts.version = header.kubernetes_version.parse().ok();
            self.facts.snapshot = Some(header);
        }
        let items = envelope.own_type().of_items();
        if let Some(kind) = items.as_ref().and_then(Type::recognize) {
            self.facts.kinds.insert(kind);
            self.facts.signs.note_list(kind);
        }
        Ok(items)
    }

    fn object(&mut self, file: &File, span: Span<'_>, stated: &Type, depth: usize) -> Result<(), Error> {
        let Some(name) = &stated.kind else { return self.untyped(file, span) };
        self.seen += usize::from(name != "Status");
        if matches!(self.purpose, Purpose::Review(_)) {
            let value: Value = span.parse(&file.name)?;
            let object = format!("{name} {}", value["metadata"]["name"].as_str().unwrap_or_default());
            let malformed = |cause| Fault::Malformed { object: object.trim_end().to_owned(), cause };
            let kind = stated.recognize().unwrap_or(Kind::Custom);
            validate(kind, &value).map_err(|cause| malformed(cause).at(&file.name, span.line))?;
        }
        match stated.recognize() {
            // Only what it holds tells which of them it is.
            Some(kind) if kind.is_config_map() => {
                Kind::typed().filter(|own| own.is_config_map()).try_for_each(|own| self.enqueue(file, span, own))
            }
            Some(kind) => self.enqueue(file, span, kind),
            None if name == "Table" => Err(file.fault(Fault::ForPeople("a table"))),
            None if name.ends_with("List") => self.whole_list(file, span, depth),
            None if let Some(meant) = stated.misspelling_of() => {
                let version = stated.api_version.clone().unwrap_or_default();
                let kind = name.clone();
                Err(Fault::Misspelled { version, kind, meant }.at(&file.name, span.line))
            }
            None if !stated.is_well_formed() && !file.is_member => {
                Err(Fault::NotAKind(name.clone()).at(&file.name, span.line))
            }
            None if stated.as_custom().is_some_and(|(group, kind)| self.purpose.takes_custom(group, kind)) => {
                self.enqueue(file, span, Kind::Custom)
            }
            None if matches!(self.purpose, Purpose::Manifests(_)) => {
                let value: Value = span.parse(&file.name)?;
                if !pod_templates::all(&value).is_empty() {
                    let own_name = value["metadata"]["name"].as_str().unwrap_or_default();
                    self.facts.passed_over.push(format!("{name} {own_name}").trim_end().into());
                }
                Ok(())
            }
            None if matches!(self.purpose, Purpose::Review(_)) => pod_templates::stand_ins(&span.parse(&file.name)?)
                .iter()
                .try_for_each(|pod| self.enqueue(file, Span { bytes: pod.to_string().as_bytes(), ..span }, Kind::Pod)),
            // A missing bracket in an object that is passed over may have swallowed others.
            None => span.parse::<IgnoredAny>(&file.name).map(drop),
        }
    }

    /// A list that is empty, or is itself an item.
    fn whole_list(&mut self, file: &File, span: Span<'_>, depth: usize) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Items<'a> {
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }

        if depth > MAX_LAYERS {
            return Err(file.fault(Limit::Layers));
        }
        let of_items = self.envelope(file, span)?;
        span.parse::<Items<'_>>(&file.name)?.items.into_iter().flatten().try_for_each(|item| {
            let span = Span { bytes: item.get().as_bytes(), ..span };
            self.object(file, span, &of_items.clone().map_or_else(|| Type::of(span, file), Ok)?, depth + 1)
        })
    }

    fn untyped(&mut self, file: &File, span: Span<'_>) -> Result<(), Error> {
        let value: Value = span.parse(&file.name)?;
        // As a support bundle has it, and as `kubectl version` prints it.
        let version = ["/info/gitVersion", "/serverVersion/gitVersion"].iter().find_map(|path| value.pointer(path));
        if let Some(version) = version.and_then(|version| version.as_str()?.parse().ok()) {
            self.facts.version = Some(version);
            self.seen += 1;
        }
        if value.pointer("/metadata/name").or(value.get("apiVersion")).is_none() {
            return Ok(());
        }
        let by_folder = || layout::kind_by_folder(&file.name).filter(|_| value["metadata"]["name"].is_string());
        let in_archive = || kind_by_shape(&value).or_else(by_folder).filter(|_| file.is_member);
        match layout::kind_by_name(&file.name).or_else(in_archive) {
            Some(kind) => {
                self.seen += 1;
                self.enqueue(file, span, kind)
            }
            None if file.is_member => {
                self.facts.kindless.extend(value.get("metadata").and(value.get("spec")).map(|_| file.name.clone()));
                Ok(())
            }
            None => Err(Fault::NoKind.at(&file.name, span.line)),
        }
    }

    fn enqueue(&mut self, file: &File, span: Span<'_>, kind: Kind) -> Result<(), Error> {
        self.facts.kinds.insert(kind);
        self.queued += 1;
        if self.queued > MAX_OBJECTS {
            return Err(file.fault(Limit::Objects));
        }
        self.queue.push(kind, span, &file.name).map_err(|_| file.fault(io::Error::from(io::ErrorKind::Interrupted)))
    }
}

/// The two kinds that a verdict can't do without, by fields that no other has.
fn kind_by_shape(value: &Value) -> Option<Kind> {
    let fields =
        [("/spec/containers", Kind::Pod), ("/status/allocatable", Kind::Node), ("/status/nodeInfo", Kind::Node)];
    let (_, kind) = fields.into_iter().find(|(path, _)| value.pointer(path).is_some())?;
    let is_custom = value["apiVersion"].as_str().is_some_and(|version| version != kind.api().version());
    (value["metadata"]["name"].is_string() && !is_custom).then_some(kind)
}

/// A list without its items.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    api_version: Option<Text>,
    kind: Option<Text>,
    /// A snapshot's header, whose shape depends on the format that it states.
    unpend: Option<Value>,
}

impl Envelope {
    fn check_format(&self, file: &File) -> Result<(), Error> {
        let format = self.unpend.as_ref().and_then(|header| header["format"].as_u64());
        match format {
            Some(found) if found > FORMAT => Err(file.fault(Fault::NewerFormat { found, newest: FORMAT })),
            _ => Ok(()),
        }
    }

    fn own_type(&self) -> Type {
        Type { api_version: self.api_version.clone(), kind: self.kind.clone() }
    }
}

/// Items that wait for their list's kind. They may be most of a large file, so they are held compressed.
struct Held {
    json: BufWriter<DeflateEncoder<Vec<u8>>>,
    lengths_and_lines: Vec<(usize, usize)>,
}

impl Default for Held {
    fn default() -> Self {
        Self {
            json: BufWriter::new(DeflateEncoder::new(Vec::new(), Compression::fast())),
            lengths_and_lines: Vec::new(),
        }
    }
}

impl Held {
    fn push(&mut self, span: Span<'_>) -> io::Result<()> {
        if self.lengths_and_lines.len() >= MAX_OBJECTS {
            return Err(io::Error::other(Limit::Objects));
        }
        self.lengths_and_lines.push((span.bytes.len(), span.line));
        self.json.write_all(span.bytes)
    }

    fn replay(self, file: &File, mut take: impl FnMut(Span<'_>) -> Result<(), Error>) -> Result<(), Error> {
        let packed = self.json.into_inner().map_err(io::Error::from).and_then(DeflateEncoder::finish);
        let packed = packed.map_err(|error| file.fault(error))?;
        let mut json = DeflateDecoder::new(packed.as_slice());
        let mut bytes = Vec::new();
        self.lengths_and_lines.into_iter().try_for_each(|(length, line)| {
            bytes.resize(length, 0);
            json.read_exact(&mut bytes).map_err(|error| file.fault(error))?;
            take(Span { bytes: &bytes, line })
        })
    }
}
