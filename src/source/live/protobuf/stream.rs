//! Cutting a list or a watch into objects as it arrives, without holding more than a chunk of it.

use super::error::Error;
use super::fields::{DELIMITED, Fields};
use crate::source::wire::json::MAX_OBJECT_BYTES;

/// Each reply and each watched object is this, then an envelope.
const MAGIC: &[u8] = b"k8s\0";
const ENVELOPE_CONTENT: u64 = 2;
const LIST_META: u64 = 1;
const LIST_ITEM: u64 = 2;
const EVENT_TYPE: u64 = 1;
const EVENT_OBJECT: u64 = 2;

/// The message inside an envelope.
pub fn unwrap(bytes: &[u8]) -> Result<&[u8], Error> {
    Fields(strip_magic(bytes)?).bytes_of(ENVELOPE_CONTENT)
}

fn strip_magic(bytes: &[u8]) -> Result<&[u8], Error> {
    bytes.strip_prefix(MAGIC).ok_or_else(|| Error::new("protobuf without the API's prefix"))
}

fn object_size(length: u64) -> Result<usize, Error> {
    let size = usize::try_from(length).ok().filter(|size| *size <= MAX_OBJECT_BYTES);
    size.ok_or_else(|| Error::new("an object of an impossible size"))
}

pub enum ListPart {
    Meta,
    Item,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    Envelope,
    /// With this many bytes of it to go.
    List(u64),
}

#[derive(Default)]
pub struct ListSplitter {
    unread: Vec<u8>,
    place: Place,
}

impl ListSplitter {
    pub fn feed<E: From<Error>>(
        &mut self,
        chunk: &[u8],
        mut emit: impl FnMut(ListPart, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.unread.extend_from_slice(chunk);
        let mut rest = self.unread.as_slice();
        if matches!(self.place, Place::Start) {
            if rest.len() < MAGIC.len() {
                return Ok(());
            }
            rest = strip_magic(rest)?;
            self.place = Place::Envelope;
        }
        while let Some(Head { number, length, mut after }) = Head::read(rest)? {
            if matches!((self.place, number), (Place::Envelope | Place::List(0), ENVELOPE_CONTENT)) {
                rest = after;
                self.place = Place::List(length);
                continue;
            }
            let Some(bytes) = after.split_off(..object_size(length)?) else { break };
            if let Place::List(left @ 1..) = self.place {
                let left = left.checked_sub((rest.len() - after.len()) as u64);
                self.place = Place::List(left.ok_or_else(|| Error::new("an item overruns its list"))?);
                match number {
                    LIST_META => emit(ListPart::Meta, bytes)?,
                    LIST_ITEM => emit(ListPart::Item, bytes)?,
                    _ => {}
                }
            }
            rest = after;
        }
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        matches!(self.place, Place::List(0))
    }
}

/// What comes before the content of a field. Envelopes and lists have only fields that state their length.
struct Head<'a> {
    number: u64,
    length: u64,
    after: &'a [u8],
}

impl<'a> Head<'a> {
    /// `None` until all of it has arrived.
    fn read(bytes: &'a [u8]) -> Result<Option<Self>, Error> {
        const TWO_LONGEST_VARINTS: usize = 20;

        let mut fields = Fields(bytes);
        match fields.varint().and_then(|key| Ok((key, fields.varint()?))) {
            Ok((key, length)) if key & 7 == DELIMITED => Ok(Some(Self { number: key >> 3, length, after: fields.0 })),
            Ok(_) => Err(Error::new("protobuf that is not a list")),
            Err(_) if bytes.len() < TWO_LONGEST_VARINTS => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Each event comes after its length in four bytes.
#[derive(Default)]
pub struct WatchSplitter {
    unread: Vec<u8>,
}

impl WatchSplitter {
    pub fn feed<E: From<Error>>(
        &mut self,
        chunk: &[u8],
        mut emit: impl FnMut(&str, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.unread.extend_from_slice(chunk);
        let mut rest = self.unread.as_slice();
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((event, after)) = after.split_at_checked(object_size(u32::from_be_bytes(*length).into())?)
        {
            let action = String::from_utf8_lossy(Fields(event).bytes_of(EVENT_TYPE)?);
            let envelope = Fields(Fields(event).bytes_of(EVENT_OBJECT)?).bytes_of(1)?;
            emit(&action, unwrap(envelope)?)?;
            rest = after;
        }
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(())
    }
}
