//! YAML, rewritten as JSON one object at a time.
//!
//! An unquoted scalar becomes a number or boolean only if that prints as the same text, so `1.10`, `07` and `on` stay
//! the label values that they were meant to be. Where the model wants a number or boolean, `lenient` reads one from it.

use std::cell::Cell;
use std::io;

use foldhash::HashMap;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span as Extent, options};

use super::error::{Error, Fault};
use super::input::File;
use super::limits::{FREE_EXPANSION, Limit, MAX_ALIAS_EXPANSION, MAX_NESTING};
use super::text::{BYTE_ORDER_MARK, DUMP_END, Emit, LOG_START, Lines, Piece, Span};
use crate::source::wire::json::MAX_OBJECT_BYTES;

pub fn split(file: &File, lines: &mut Lines<'_>, emit: &mut Emit<'_>) -> Result<(), Error> {
    let progress = Progress::default();
    let lines_before = lines.line - 1;
    let characters = Characters { lines, progress: &progress, text: String::new(), offset: 0 };
    let events = &mut Parser::new_from_iter_with_options(characters, options! { emit_comments: false });
    let anchors = Anchors::default();
    let line = lines_before + 1;
    Rewriter { file, events, progress: &progress, anchors, lines_before, line }.documents(emit)
}

/// What the source of characters and the reader of events tell each other, past the parser.
#[derive(Default)]
struct Progress {
    read: Cell<usize>,
    /// How much had been read at the last event. The parser holds all that came since.
    parsed: Cell<usize>,
    failure: Cell<Option<io::Error>>,
}

struct Characters<'a, 'r> {
    lines: &'a mut Lines<'r>,
    progress: &'a Progress,
    text: String,
    offset: usize,
}

impl Characters<'_, '_> {
    fn next_line(&mut self) -> io::Result<()> {
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        let line = self.lines.line;
        let progress = self.progress;
        if progress.read.get() - progress.parsed.get() > MAX_OBJECT_BYTES {
            return Err(io::Error::other(Limit::ObjectBytes));
        }
        self.lines.read(&mut bytes)?;
        progress.read.set(progress.read.get() + bytes.len());
        if bytes.starts_with(LOG_START) {
            self.lines.skip_log()?;
            bytes = vec![b'\n'; self.lines.line - line];
        } else if bytes.starts_with(DUMP_END) || bytes.starts_with(b"```") {
            // Fences come with what is copied from a ticket or a chat.
            bytes = b"---\n".to_vec();
        }
        // Files that were joined keep their marks.
        self.offset = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        self.text = String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
        Ok(())
    }
}

impl Iterator for Characters<'_, '_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        if self.offset >= self.text.len()
            && let Err(error) = self.next_line()
        {
            self.progress.failure.set(Some(error));
        }
        let next = self.text.get(self.offset..)?.chars().next()?;
        self.offset += next.len_utf8();
        Some(next)
    }
}

#[derive(Default)]
struct Anchors {
    json: HashMap<usize, Vec<u8>>,
    held: usize,
    copied: usize,
}

type Events<'a> = dyn Iterator<Item = Result<(Event<'static>, Extent), ScanError>> + 'a;

struct Rewriter<'a> {
    file: &'a File,
    events: &'a mut Events<'a>,
    progress: &'a Progress,
    anchors: Anchors,
    lines_before: usize,
    /// That of the last event.
    line: usize,
}

impl Rewriter<'_> {
    fn fault(&self, fault: impl Into<Fault>) -> Error {
        fault.into().at(&self.file.name, self.line)
    }

    fn invalid(&self, cause: &str) -> Error {
        self.fault(Fault::Yaml(cause.to_owned()))
    }

    fn next(&mut self) -> Result<Event<'static>, Error> {
        let next = self.events.next();
        if let Some(error) = self.progress.failure.take() {
            return Err(self.fault(error));
        }
        self.progress.parsed.set(self.progress.read.get());
        match next.ok_or_else(|| self.fault(Fault::CutOff))? {
            Ok((event, extent)) => {
                self.line = self.lines_before + extent.start.line();
                Ok(event)
            }
            Err(error) => {
                self.line = self.lines_before + error.marker().line();
                let is_too_deep = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
                Err(if is_too_deep { self.fault(Limit::Nesting) } else { self.invalid(&error.info()) })
            }
        }
    }

    fn documents(&mut self, emit: &mut Emit<'_>) -> Result<(), Error> {
        let mut json = Vec::new();
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(()),
                Event::DocumentEnd => (self.anchors.json, self.anchors.held) = Default::default(),
                // A sequence of objects is read as so many documents.
                Event::StreamStart | Event::DocumentStart(..) | Event::SequenceStart(..) | Event::SequenceEnd => {}
                event => {
                    if let Some(span) = self.object(event, &mut json, Some(&mut *emit))? {
                        emit(Piece::Document(span))?;
                    }
                }
            }
        }
    }

    /// `None` for an empty document or item.
    fn object<'j>(
        &mut self,
        event: Event<'_>,
        json: &'j mut Vec<u8>,
        items: Option<&mut Emit<'_>>,
    ) -> Result<Option<Span<'j>>, Error> {
        let line = self.line;
        json.clear();
        self.node(event, json, 0, items)?;
        match json.as_slice() {
            b"null" => Ok(None),
            bytes @ [b'{', ..] => Ok(Some(Span { bytes, line })),
            _ => Err(Fault::NotAnObject.at(&self.file.name, line)),
        }
    }

    /// Appends the node that starts with `event`. A mapping's `items` go to `items` instead, if that is given.
    fn node(
        &mut self,
        event: Event<'_>,
        json: &mut Vec<u8>,
        depth: usize,
        items: Option<&mut Emit<'_>>,
    ) -> Result<(), Error> {
        if depth > MAX_NESTING {
            return Err(self.fault(Limit::Nesting));
        }
        let start = json.len();
        let anchor = event.anchor_id();
        match event {
            Event::Scalar(value, ScalarStyle::Plain, _, tag)
                if tag.as_ref().is_none_or(|tag| !tag.is_yaml_core_schema_tag("str")) =>
            {
                write_plain(&value, json);
            }
            Event::Scalar(value, ..) => write_string(&value, json),
            Event::SequenceStart(..) => self.sequence(json, depth)?,
            Event::MappingStart(..) => self.mapping(json, depth, items)?,
            Event::Alias(anchor_id) => {
                let known = self.anchors.json.get(&anchor_id);
                json.extend_from_slice(known.ok_or_else(|| self.invalid("an alias refers to the node that it is in"))?);
                self.anchors.copied += json.len() - start;
            }
            _ => return Err(self.invalid("expected a value")),
        }
        if let Some(anchor) = anchor {
            self.anchors.held += json.len() - start;
            self.anchors.json.insert(anchor, json[start..].to_vec());
        }
        let allowed = FREE_EXPANSION + self.progress.read.get().saturating_mul(MAX_ALIAS_EXPANSION);
        if self.anchors.copied.max(self.anchors.held) > allowed {
            return Err(self.fault(Limit::Aliases));
        }
        if json.len() > MAX_OBJECT_BYTES { Err(self.fault(Limit::ObjectBytes)) } else { Ok(()) }
    }

    fn sequence(&mut self, json: &mut Vec<u8>, depth: usize) -> Result<(), Error> {
        json.push(b'[');
        loop {
            match self.next()? {
                Event::SequenceEnd => break,
                event => self.node(event, json, depth + 1, None)?,
            }
            json.push(b',');
        }
        close(json, b']');
        Ok(())
    }

    fn mapping(&mut self, json: &mut Vec<u8>, depth: usize, mut items: Option<&mut Emit<'_>>) -> Result<(), Error> {
        let start = json.len();
        let mut has_merge = false;
        let mut has_kind = false;
        let mut awaits_kind = false;
        json.push(b'{');
        loop {
            let key_start = json.len();
            match self.next()? {
                Event::MappingEnd => break,
                event => self.key(event, json, depth)?,
            }
            let key = &json[key_start..];
            has_merge |= key == br#""<<""#;
            let is_items = key == br#""items""#;
            // Files that were joined without `---` would otherwise lose all but their last object.
            if items.is_some() && key == br#""kind""# && std::mem::replace(&mut has_kind, true) {
                return Err(self.invalid("a second kind in one document, as when the --- between two is missing"));
            }
            json.push(b':');
            match (self.next()?, &mut items) {
                (Event::SequenceStart(..), Some(emit)) if is_items => {
                    awaits_kind = json[start..].starts_with(br#"{"apiVersion":"#);
                    self.items(json, emit)?;
                }
                (event, _) => self.node(event, json, depth + 1, None)?,
            }
            json.push(b',');
        }
        // kubectl prints a list's kind after its items, and YAML that stops short of that is still well formed.
        if awaits_kind && !has_kind {
            return Err(self.fault(Fault::CutOff));
        }
        close(json, b'}');
        if has_merge {
            let merged = merge(&json[start..]).ok_or_else(|| self.invalid("<< takes a mapping or a list of them"))?;
            json.truncate(start);
            json.extend_from_slice(merged.to_string().as_bytes());
        }
        Ok(())
    }

    fn key(&mut self, event: Event<'_>, json: &mut Vec<u8>, depth: usize) -> Result<(), Error> {
        let start = json.len();
        self.node(event, json, depth + 1, None)?;
        match json.get(start) {
            Some(b'"') => {}
            Some(b'{' | b'[') => return Err(self.invalid("a key is not a string, as in a template yet to be rendered")),
            _ => {
                json.insert(start, b'"');
                json.push(b'"');
            }
        }
        Ok(())
    }

    fn items(&mut self, head: &mut Vec<u8>, emit: &mut Emit<'_>) -> Result<(), Error> {
        let mut json = Vec::new();
        head.push(b'[');
        loop {
            let event = self.next()?;
            if matches!(event, Event::SequenceEnd) {
                head.push(b']');
                return Ok(());
            }
            if let Some(span) = self.object(event, &mut json, None)? {
                emit(Piece::Item { span, head })?;
            }
        }
    }
}

fn close(json: &mut Vec<u8>, bracket: u8) {
    json.pop_if(|last| *last == b',');
    json.push(bracket);
}

fn write_plain(text: &str, json: &mut Vec<u8>) {
    let is_number = || text.parse::<serde_json::Number>().is_ok_and(|number| number.to_string() == text);
    match text {
        "" | "~" | "null" | "Null" | "NULL" => json.extend_from_slice(b"null"),
        "true" | "false" => json.extend_from_slice(text.as_bytes()),
        // `1.0` is a JSON number too, but would be read back as `1`.
        _ if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') && is_number() => {
            json.extend_from_slice(text.as_bytes());
        }
        _ => write_string(text, json),
    }
}

fn write_string(text: &str, json: &mut Vec<u8>) {
    serde_json::to_writer(json, text).expect("a string can be written to memory");
}

/// A mapping's own entries go before those that `<<` brings in, and earlier ones of those before later.
fn merge(mapping: &[u8]) -> Option<Value> {
    let mut own: Map<String, Value> = serde_json::from_slice(mapping).ok()?;
    let sources = match own.remove("<<")? {
        Value::Array(sources) => sources,
        source => vec![source],
    };
    for source in sources {
        let Value::Object(entries) = source else { return None };
        for (key, value) in entries {
            own.entry(key).or_insert(value);
        }
    }
    Some(own.into())
}
