//! Telling a file's encoding and syntax, and cutting it into pieces of JSON either way.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::error::{Error, Fault};
use super::input::{File, read_start};
use super::limits::Limit;
use super::{json, yaml};
use crate::model::Text;
use crate::source::wire::json::MAX_OBJECT_BYTES;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// `kubectl cluster-info dump` prints containers' logs between its lists, inside lines that start like these.
pub const LOG_START: &[u8] = b"==== START logs for ";
const LOG_END: &[u8] = b"==== END logs for ";
const SNIFFED_BYTES: usize = 16 << 10;
const BUFFER_BYTES: usize = 256 << 10;

/// One JSON object.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub bytes: &'a [u8],
    /// Where it starts in its file.
    pub line: usize,
}

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// An element of a top-level object's `items`. `head` is that object up to the bracket that opens them.
    Item { span: Span<'a>, head: &'a [u8] },
    /// A top-level object, with its `items` left empty. It follows them.
    Document(Span<'a>),
}

pub type Emit<'a> = dyn FnMut(Piece<'_>) -> Result<(), Error> + 'a;

impl<'a> Span<'a> {
    pub fn parse<T: Deserialize<'a>>(self, file: &Text) -> Result<T, Error> {
        serde_json::from_slice(self.bytes).map_err(|error| self.syntax_error(file, &error))
    }

    pub fn syntax_error(self, file: &Text, error: &serde_json::Error) -> Error {
        let text = error.to_string();
        let fault = match text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause) {
            "recursion limit exceeded" => Limit::Nesting.into(),
            cause => Fault::Json(cause.to_owned()),
        };
        // Column 0 is just past the line break that is at fault.
        fault.at(file, self.line + error.line().saturating_sub(1 + usize::from(error.column() == 0)))
    }
}

pub fn split(file: &File, reader: &mut dyn Read, emit: &mut Emit<'_>) -> Result<(), Error> {
    let mut decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
    let start = read_start(&mut decoded, SNIFFED_BYTES).map_err(|error| file.fault(error))?;
    if file.is_member && !mentions_objects(&start) {
        return Ok(());
    }
    if let Some(fault) = unreadable(start.trim_ascii_start()) {
        return Err(file.fault(fault));
    }
    let mut lines = Lines { reader: &mut BufReader::with_capacity(BUFFER_BYTES, start.chain(decoded)), line: 1 };
    // JSON is read for as long as it lasts. What remains, if anything, is YAML.
    if is_json(&start) {
        json::split(file, &mut lines, emit)?;
    }
    yaml::split(file, &mut lines, emit)
}

fn mentions_objects(start: &[u8]) -> bool {
    ["apiVersion", "kind", "metadata", "gitVersion"].iter().any(|word| memmem::find(start, word.as_bytes()).is_some())
}

fn unreadable(start: &[u8]) -> Option<Fault> {
    let starts_with = |words: &[&str]| words.iter().any(|word| start.starts_with(word.as_bytes()));
    if start.iter().take(512).any(|byte| *byte == 0) {
        Some(Fault::Unsupported("a binary file"))
    } else if starts_with(&["Name: ", "Name:\t"]) {
        Some(Fault::ForPeople("the output of `kubectl describe`"))
    } else if starts_with(&["NAME  ", "NAMESPACE  ", "LAST SEEN  "]) {
        Some(Fault::ForPeople("a table from `kubectl get`"))
    } else {
        None
    }
}

/// YAML can open with a bracket too, but then leaves the quotes off some key or value.
fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|byte| **byte == b'[');
    let is_unquoted = |error: serde_json::Error| error.to_string().starts_with("key must be a string");
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')))
        && !IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(start)).is_err_and(is_unquoted)
}

/// A reader that knows which line it is on.
pub struct Lines<'a> {
    pub reader: &'a mut dyn BufRead,
    pub line: usize,
}

impl Lines<'_> {
    /// Replaces `text` with the rest of the line, and says whether there was any.
    pub fn read(&mut self, text: &mut Vec<u8>) -> io::Result<bool> {
        text.clear();
        (&mut *self.reader).take(MAX_OBJECT_BYTES as u64).read_until(b'\n', text)?;
        if text.len() == MAX_OBJECT_BYTES {
            return Err(io::Error::other(Limit::ObjectBytes));
        }
        self.line += usize::from(text.ends_with(b"\n"));
        Ok(!text.is_empty())
    }

    /// A log that lacks its last line break has the closing fence on its last line.
    pub fn skip_log(&mut self) -> io::Result<()> {
        let (mut text, end) = (Vec::new(), memmem::Finder::new(LOG_END));
        while self.read(&mut text)? {
            if end.find(&text).is_some() {
                return Ok(());
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
