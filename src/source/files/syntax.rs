//! Telling a file's syntax, and cutting it into pieces of JSON either way.

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::error::{Error, Fault};
use super::input::{File, read_start};
use super::text::{Emit, Lines};
use super::{json, yaml};

const SNIFFED_BYTES: usize = 16 << 10;
const BUFFER_BYTES: usize = 256 << 10;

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

    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')))
        && !IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(start))
            .is_err_and(|error| is_unquoted(start, &error))
}

/// Whether JSON broke off at an entry that starts with something other than a quote.
fn is_unquoted(text: &[u8], error: &serde_json::Error) -> bool {
    let lines_before = text.split_inclusive(|byte| *byte == b'\n').take(error.line().saturating_sub(1));
    let end = lines_before.map(<[u8]>::len).sum::<usize>() + error.column();
    let Some([before @ .., culprit]) = text.get(..end) else { return false };
    error.is_syntax() && matches!(before.trim_ascii_end().last(), Some(b'{' | b',')) && !b"{}[],\"".contains(culprit)
}
