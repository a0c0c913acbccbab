//! Cutting a stream of JSON into objects, without holding more than one of them.

use serde_json::Value;

/// Far above the API server's own limit of a few megabytes for one object.
pub const MAX_OBJECT_BYTES: usize = 64 << 20;

/// A complete JSON object, and the offset in the stream at which it starts.
#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// An element of a top-level object's `items`. `head` is what came before `items`, still unclosed.
    Item { bytes: &'a [u8], offset: u64, head: &'a [u8] },
    /// A top-level object, with its `items` left empty. It follows them.
    Document { bytes: &'a [u8], offset: u64 },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SplitError {
    #[error("expected a JSON object")]
    NotAnObject { offset: u64 },
    #[error("one object is larger than {} MiB", MAX_OBJECT_BYTES >> 20)]
    TooLarge { offset: u64 },
    #[error("the JSON is cut off")]
    CutOff { offset: u64 },
}

/// Takes top-level objects back to back, as in a list, JSON Lines or a watch.
///
/// It only counts brackets. Whoever decodes the pieces finds any other fault.
#[derive(Default)]
pub struct Splitter {
    document: Vec<u8>,
    document_offset: u64,
    /// The part of the current item that came in earlier chunks.
    item: Vec<u8>,
    item_offset: u64,
    in_items: bool,
    scanner: Scanner,
    consumed: u64,
}

/// Finds the brackets that are outside strings.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Scanner {
    /// Consumes bytes up to and including the bracket after which `stop(depth)` holds, and says whether there was one.
    fn run(&mut self, bytes: &[u8], stop: impl Fn(usize) -> bool) -> (usize, bool) {
        let mut index = 0;
        while index < bytes.len() {
            if self.escaped {
                self.escaped = false;
                index += 1;
            } else if self.in_string {
                let Some(found) = memchr::memchr2(b'"', b'\\', &bytes[index..]) else { break };
                index += found + 1;
                self.escaped = bytes[index - 1] == b'\\';
                self.in_string = self.escaped;
            } else {
                index += 1;
                match bytes[index - 1] {
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth -= 1,
                    byte => {
                        self.in_string = byte == b'"';
                        continue;
                    }
                }
                if stop(self.depth) {
                    return (index, true);
                }
            }
        }
        (bytes.len(), false)
    }
}

impl Splitter {
    /// Calls `emit` for each piece that `chunk` completes.
    pub fn feed<E: From<SplitError>>(
        &mut self,
        mut chunk: &[u8],
        mut emit: impl FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(&next) = chunk.first() {
            let depth = self.scanner.depth;
            let offset = self.consumed;
            let between_objects = depth == 0 || (self.in_items && depth == 2);
            let used = match next {
                b' ' | b'\t' | b'\r' | b'\n' if between_objects => 1,
                b',' if between_objects && depth > 0 => 1,
                b']' if between_objects && depth > 0 => {
                    self.in_items = false;
                    self.read_document(chunk, &mut emit)?
                }
                _ if between_objects && next != b'{' => return Err(SplitError::NotAnObject { offset }.into()),
                _ if self.in_items => self.read_item(chunk, &mut emit)?,
                _ => self.read_document(chunk, &mut emit)?,
            };
            if self.item.len().max(self.document.len()) > MAX_OBJECT_BYTES {
                return Err(SplitError::TooLarge { offset }.into());
            }
            self.consumed += used as u64;
            chunk = &chunk[used..];
        }
        Ok(())
    }

    /// The item, or else the top-level object, that has begun and not ended. It reaches to the end of what was fed.
    pub fn unfinished(&self) -> &[u8] {
        if self.in_items { &self.item } else { &self.document }
    }

    pub fn finish(&self) -> Result<(), SplitError> {
        if self.scanner.depth == 0 { Ok(()) } else { Err(SplitError::CutOff { offset: self.consumed }) }
    }

    fn read_item<E>(&mut self, chunk: &[u8], emit: &mut impl FnMut(Piece<'_>) -> Result<(), E>) -> Result<usize, E> {
        if self.scanner.depth == 2 {
            self.item_offset = self.consumed;
        }
        let (used, complete) = self.scanner.run(chunk, |depth| depth == 2);
        let whole = complete && self.item.is_empty();
        if !whole {
            self.item.extend_from_slice(&chunk[..used]);
        }
        if complete {
            emit(Piece::Item {
                bytes: if whole { &chunk[..used] } else { &self.item },
                offset: self.item_offset,
                head: &self.document,
            })?;
            self.item.clear();
        }
        Ok(used)
    }

    fn read_document<E>(
        &mut self,
        chunk: &[u8],
        emit: &mut impl FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<usize, E> {
        if self.scanner.depth == 0 {
            self.document_offset = self.consumed;
        }
        let (used, stopped) = self.scanner.run(chunk, |depth| depth <= 2);
        self.document.extend_from_slice(&chunk[..used]);
        if self.scanner.depth == 0 {
            emit(Piece::Document { bytes: &self.document, offset: self.document_offset })?;
            self.document.clear();
        } else if stopped && self.scanner.depth == 2 {
            self.in_items = opens_items(&self.document);
        }
        Ok(used)
    }
}

fn opens_items(document: &[u8]) -> bool {
    let before = |bytes: &'_ [u8], end: &[u8]| bytes.trim_ascii_end().strip_suffix(end).map(<[u8]>::len);
    [&b"["[..], b":", b"\"items\""]
        .into_iter()
        .try_fold(document.len(), |end, token| before(&document[..end], token))
        .is_some()
}

/// Removes `null` fields, which the API reads as absent. In a map of labels, `null` is an empty value instead.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            let is_label_map = |name: &str| matches!(name, "labels" | "matchLabels" | "nodeSelector" | "annotations");
            for (name, field) in fields {
                let is_flat = field
                    .as_object()
                    .is_some_and(|map| map.values().all(|entry| !entry.is_array() && !entry.is_object()));
                if !(is_flat && is_label_map(name)) {
                    drop_nulls(field);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Whether the object that `bytes` starts with has more levels than that.
pub fn nests_beyond(bytes: &[u8], levels: usize) -> bool {
    let mut scanner = Scanner::default();
    scanner.run(bytes, |depth| depth == 0 || depth > levels);
    scanner.depth > levels
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, chunk_size: usize) -> Result<Vec<String>, SplitError> {
        let mut splitter = Splitter::default();
        let mut pieces = Vec::new();
        for chunk in text.as_bytes().chunks(chunk_size) {
            splitter.feed(chunk, |piece| {
                let (Piece::Item { bytes, offset, .. } | Piece::Document { bytes, offset }) = piece;
                pieces.push(format!("{offset} {}", String::from_utf8_lossy(bytes)));
                Ok::<_, SplitError>(())
            })?;
        }
        splitter.finish().map(|()| pieces)
    }

    #[test]
    fn pieces_do_not_depend_on_where_chunks_end() {
        let text = r#"{"a":[1],"items" : [{"s":"}\"\\","items":[{}]}, {}],"kind":"List"} {"b":{"items":[2]}}"#;
        let expected = [
            r#"20 {"s":"}\"\\","items":[{}]}"#,
            "48 {}",
            r#"0 {"a":[1],"items" : [],"kind":"List"}"#,
            r#"67 {"b":{"items":[2]}}"#,
        ];
        for size in 1..=text.len() {
            assert_eq!(split(text, size).unwrap(), expected, "chunks of {size}");
        }
    }

    #[test]
    fn faults_carry_their_offset() {
        assert_eq!(split(r#"{"items":[{"a":1}"#, 4), Err(SplitError::CutOff { offset: 17 }));
        assert_eq!(split("{} ]", 4), Err(SplitError::NotAnObject { offset: 3 }));
    }
}
