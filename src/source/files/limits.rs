//! The bounds on input. Each is far above what a dump of 5,000 nodes needs.

use std::cell::Cell;
use std::io::{self, Read};

pub use crate::source::wire::json::MAX_OBJECT_BYTES;

pub const MAX_BYTES: u64 = 32 << 30;
pub const MAX_OBJECTS: usize = 3_000_000;
pub const MAX_NESTING: usize = 100;
/// Layers of compression and archives around one file.
pub const MAX_LAYERS: usize = 4;
/// Dumps shrink by a factor of 10 to 100, and filler by 1,000.
const MAX_EXPANSION: u64 = 400;
/// What YAML aliases may add, for each byte of the file.
pub const MAX_ALIAS_EXPANSION: usize = 20;
/// Compression and aliases may add this much whatever the size of the file.
pub const FREE_EXPANSION: usize = 32 << 20;
/// A zip file's index is at its end, so one that comes through a pipe has to be held whole.
pub const MAX_PIPED_ZIP_BYTES: u64 = 512 << 20;

/// Manifests that are checked are held whole, to be shown in diffs.
pub const MAX_PROPOSAL_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Limit {
    #[error("more than the limit of {} GiB; leave out the kinds that don't bear on scheduling", MAX_BYTES >> 30)]
    Bytes,
    #[error("more than the limit of {MAX_OBJECTS} objects; leave out events or finished pods")]
    Objects,
    #[error("one object is larger than the limit of {} MiB; check that the file is intact", MAX_OBJECT_BYTES >> 20)]
    ObjectBytes,
    #[error("nested deeper than the limit of {MAX_NESTING} levels; check that the file is intact")]
    Nesting,
    #[error("packed in more than the limit of {MAX_LAYERS} layers; unpack it first")]
    Layers,
    #[error("unpacks to more than the limit of {MAX_EXPANSION} times its size; if you trust it, unpack it first")]
    Expansion,
    #[error("aliases expand to more than the limit of {MAX_ALIAS_EXPANSION} times the file's size; write them out")]
    Aliases,
    #[error("a zip file in a pipe or archive is larger than the limit of {} MiB; give its path", MAX_PIPED_ZIP_BYTES >> 20)]
    PipedZip,
    #[error("the manifests are larger than the limit of {} MiB; a dump of the cluster goes after -f", MAX_PROPOSAL_BYTES >> 20)]
    Proposal,
}

/// Weighs the bytes that come out of one file against those that it takes up.
#[derive(Default)]
pub struct Meter {
    stored: Cell<u64>,
    unpacked: Cell<u64>,
}

impl Meter {
    pub fn stored<R>(&self, reader: R) -> Metered<'_, R> {
        Metered { reader, meter: self, count: &self.stored }
    }

    pub fn unpacked<R>(&self, reader: R) -> Metered<'_, R> {
        Metered { reader, meter: self, count: &self.unpacked }
    }

    fn check(&self) -> Result<(), Limit> {
        let stored = self.stored.get();
        let unpacked = self.unpacked.get();
        if stored.max(unpacked) > MAX_BYTES {
            Err(Limit::Bytes)
        } else if unpacked > FREE_EXPANSION as u64 + stored * MAX_EXPANSION {
            Err(Limit::Expansion)
        } else {
            Ok(())
        }
    }
}

pub struct Metered<'a, R> {
    reader: R,
    meter: &'a Meter,
    count: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.count.set(self.count.get() + length as u64);
        self.meter.check().map_err(io::Error::other)?;
        Ok(length)
    }
}

impl<R: io::Seek> io::Seek for Metered<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.reader.seek(to)
    }
}
