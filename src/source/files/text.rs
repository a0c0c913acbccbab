//! A file's lines, and the pieces of JSON that it is cut into.

use std::io::{self, BufRead, Read};

use memchr::memmem;
use serde::Deserialize;

use super::error::{Error, Fault};
use super::limits::{Limit, MAX_NESTING};
use crate::model::Text;
use crate::source::wire::json::{MAX_OBJECT_BYTES, nests_beyond};

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// `kubectl cluster-info dump` prints containers' logs between its lists, inside lines that start like these.
pub const LOG_START: &[u8] = b"==== START logs for ";
/// The line with which it ends.
pub const DUMP_END: &[u8] = b"Cluster info dumped to ";
const LOG_END: &[u8] = b"==== END logs for ";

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
        let fault = if nests_beyond(self.bytes, MAX_NESTING) {
            Limit::Nesting.into()
        } else {
            // The position counts from the start of the span, not of the file.
            let position = format!(" at line {} column {}", error.line(), error.column());
            Fault::Json(error.to_string().trim_end_matches(&position).to_owned())
        };

        // Column 0 is just past the line break that is at fault.
        fault.at(file, self.line + error.line().saturating_sub(1 + usize::from(error.column() == 0)))
    }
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
        let mut text = Vec::new();
        let end = memmem::Finder::new(LOG_END);
        while self.read(&mut text)? {
            if end.find(&text).is_some() {
                return Ok(());
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
