//! JSON as it comes: lists, objects back to back, arrays of them, and the logs in between.

use memchr::memchr_iter;
use serde::de::IgnoredAny;

use super::error::{Error, Fault};
use super::input::File;
use super::limits::Limit;
use super::text::{BYTE_ORDER_MARK, DUMP_END, Emit, LOG_START, Lines, Piece, Span};
use crate::source::wire::json as wire;
use crate::source::wire::json::{SplitError, Splitter};

/// Reads to the end of the file, or to a comment or `---`, from which on it is YAML.
pub fn split(file: &File, lines: &mut Lines<'_>, emit: &mut Emit<'_>) -> Result<(), Error> {
    let mut open_arrays = 0_usize;
    let mut text = Vec::new();
    loop {
        let line = lines.line;
        let failed = |error: std::io::Error| Fault::from(error).at(&file.name, line);
        let next = lines.reader.fill_buf().map_err(failed)?.first().copied();
        match next {
            None if open_arrays > 0 => return Err(Fault::CutOff.at(&file.name, line)),
            None | Some(b'#' | b'-') if open_arrays == 0 => return Ok(()),
            Some(b'{') => {
                objects(file, lines, emit)?;
                continue;
            }
            Some(b'[') => open_arrays += 1,
            Some(b']') if open_arrays > 0 => open_arrays -= 1,
            Some(b',') if open_arrays > 0 => {}
            Some(b'\n') => lines.line += 1,
            Some(byte) if byte.is_ascii_whitespace() || BYTE_ORDER_MARK.contains(&byte) => {}
            _ => {
                lines.read(&mut text).map_err(failed)?;
                if text.starts_with(LOG_START) {
                    lines.skip_log().map_err(failed)?;
                } else if !text.starts_with(DUMP_END) {
                    return Err(Fault::Json("expected an object".into()).at(&file.name, line));
                }
                continue;
            }
        }
        lines.reader.consume(1);
    }
}

enum Stop {
    Split(SplitError),
    Emit(Error),
}

impl From<SplitError> for Stop {
    fn from(error: SplitError) -> Self {
        Self::Split(error)
    }
}

/// Reads top-level objects up to the first thing that isn't one.
fn objects(file: &File, lines: &mut Lines<'_>, emit: &mut Emit<'_>) -> Result<(), Error> {
    let mut splitter = Splitter::default();
    let mut consumed = 0;
    loop {
        let line = lines.line;
        let chunk = lines.reader.fill_buf().map_err(|error| Fault::from(error).at(&file.name, line))?;
        let mut counter = LineCounter { chunk, start: consumed, counted: 0, line };
        if chunk.is_empty() {
            return splitter.finish().map_err(|_| unfinished(file, &splitter, line, Fault::CutOff));
        }
        let outcome = splitter.feed(chunk, |piece| {
            let piece = match piece {
                wire::Piece::Item { bytes, offset, head } => Piece::Item { span: counter.span(bytes, offset), head },
                wire::Piece::Document { bytes, offset } => Piece::Document(counter.span(bytes, offset)),
            };
            emit(piece).map_err(Stop::Emit)
        });
        let (end, is_done) = match outcome {
            Ok(()) => (consumed + chunk.len() as u64, false),
            Err(Stop::Emit(error)) => return Err(error),
            Err(Stop::Split(SplitError::NotAnObject { offset })) if splitter.finish().is_ok() => (offset, true),
            Err(Stop::Split(SplitError::NotAnObject { offset })) => {
                return Err(Fault::Json("expected an object".into()).at(&file.name, counter.line_at(offset)));
            }
            Err(Stop::Split(_)) => {
                let line = counter.line_at(consumed + chunk.len() as u64);
                return Err(unfinished(file, &splitter, line, Limit::ObjectBytes.into()));
            }
        };
        lines.line = counter.line_at(end);
        lines.reader.consume((end - consumed) as usize);
        consumed = end;
        if is_done {
            return Ok(());
        }
    }
}

/// An object that hasn't ended by `line` may only lack a quote or a bracket, far above.
fn unfinished(file: &File, splitter: &Splitter, line: usize, otherwise: Fault) -> Error {
    let bytes = splitter.unfinished();
    match serde_json::from_slice::<IgnoredAny>(bytes) {
        Err(error) if !error.is_eof() => {
            Span { bytes, line: line.saturating_sub(line_breaks(bytes)) }.syntax_error(&file.name, &error)
        }
        _ => otherwise.at(&file.name, line),
    }
}

/// Turns offsets in the stream into line numbers, in one pass over a chunk.
struct LineCounter<'a> {
    chunk: &'a [u8],
    /// The chunk's offset in the stream.
    start: u64,
    counted: usize,
    line: usize,
}

impl LineCounter<'_> {
    fn line_at(&mut self, offset: u64) -> usize {
        let end = (offset.saturating_sub(self.start) as usize).max(self.counted);
        self.line += line_breaks(&self.chunk[self.counted..end]);
        self.counted = end;
        self.line
    }

    fn span<'a>(&mut self, bytes: &'a [u8], offset: u64) -> Span<'a> {
        let passed = (self.start + self.counted as u64).saturating_sub(offset) as usize;
        Span { bytes, line: self.line_at(offset).saturating_sub(line_breaks(&bytes[..passed.min(bytes.len())])) }
    }
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}
