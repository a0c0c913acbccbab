//! From a path to the plain files behind it, through folders, gzip, tar and zip. Nothing is unpacked to disk.

use std::fs;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use walkdir::WalkDir;
use zip::ZipArchive;
use zip::result::ZipError;

use super::error::{Error, Fault};
use super::layout;
use super::limits::{Limit, MAX_BYTES, MAX_LAYERS, MAX_PIPED_ZIP_BYTES, Meter};
use crate::model::Text;

const TAR_BLOCK: usize = 512;
const TAR_MAGIC_AT: usize = 257;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const UNSUPPORTED: [(&[u8], &str); 5] = [
    (b"\x28\xb5\x2f\xfd", "a zstd file"),
    (b"\xfd7zXZ\0", "an xz file"),
    (b"BZh9", "a bzip2 file"),
    (b"7z\xbc\xaf", "a 7z file"),
    (b"k8s\0", "protobuf"),
];

pub enum Source<'a> {
    Path(&'a Path),
    Bytes {
        name: &'a str,
        bytes: &'a [u8],
    },
    /// The plain files of another source, which has been read.
    Held {
        name: &'a str,
        files: &'a [(File, Vec<u8>)],
    },
}

#[derive(Clone)]
pub struct File {
    /// For messages. That of an archive's member begins with the archive's own.
    pub name: Text,
    /// Whether it was found in a folder or archive, where files of other sorts are to be expected.
    pub is_member: bool,
}

pub type Visit<'a> = dyn FnMut(&File, &mut dyn Read) -> Result<(), Error> + 'a;

impl Source<'_> {
    pub fn name(&self) -> Text {
        match self {
            Self::Path(path) if is_standard_input(path) => Text::constant("standard input"),
            Self::Path(path) => name_of(path),
            Self::Bytes { name, .. } | Self::Held { name, .. } => Text::new(name),
        }
    }

    pub fn each_file(&self, visit: &mut Visit<'_>) -> Result<(), Error> {
        let file = File { name: self.name(), is_member: false };
        let meter = Meter::default();
        let mut opener = Opener { meter: &meter, visit };
        match self {
            Self::Bytes { bytes, .. } => opener.stream(&file, &mut meter.stored(*bytes), 0),
            Self::Held { files, .. } => files.iter().try_for_each(|(own, bytes)| (opener.visit)(own, &mut &bytes[..])),
            Self::Path(path) if is_standard_input(path) => opener.stream(&file, &mut meter.stored(io::stdin()), 0),
            Self::Path(path) if path.is_dir() => opener.folder(path),
            Self::Path(path) => opener.path(&file, path),
        }
    }
}

impl File {
    pub(super) fn fault(&self, fault: impl Into<Fault>) -> Error {
        fault.into().in_file(&self.name)
    }

    fn member(&self, path: &str) -> Self {
        Self { name: format!("{}/{}", self.name, path.trim_start_matches("./")).into(), is_member: true }
    }
}

fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn name_of(path: &Path) -> Text {
    Text::new(&path.to_string_lossy())
}

/// The first `length` bytes, or all if there are fewer.
pub fn read_start(reader: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(length as u64).read_to_end(&mut start).map(|_| start)
}

struct Opener<'a, 'v> {
    meter: &'a Meter,
    visit: &'a mut Visit<'v>,
}

impl Opener<'_, '_> {
    fn folder(&mut self, root: &Path) -> Result<(), Error> {
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry.map_err(|error| Fault::Unreadable(error.to_string()).in_file(&name_of(root)))?;
            let path = entry.path();
            if layout::may_hold_objects(&entry.relative_path().to_string_lossy()) && path.is_file() {
                self.path(&File { name: name_of(path), is_member: true }, path)?;
            }
        }
        Ok(())
    }

    fn path(&mut self, file: &File, path: &Path) -> Result<(), Error> {
        let opened = fs::File::open(path).map_err(|error| file.fault(error))?;
        let metadata = opened.metadata().map_err(|error| file.fault(error))?;
        if metadata.len() > MAX_BYTES {
            return Err(file.fault(Limit::Bytes));
        }
        let mut reader = self.meter.stored(opened);
        let start = read_start(&mut reader, ZIP_MAGIC.len()).map_err(|error| file.fault(error))?;
        if start == ZIP_MAGIC && metadata.is_file() {
            return self.zip(file, BufReader::new(reader), 0);
        }
        self.stream(file, &mut start.chain(reader), 0)
    }

    /// Goes by the first bytes, since a pipe has no name and a download often has the wrong one.
    fn stream(&mut self, file: &File, reader: &mut dyn Read, layers: usize) -> Result<(), Error> {
        if layers > MAX_LAYERS {
            return Err(file.fault(Limit::Layers));
        }
        let start = read_start(reader, TAR_BLOCK).map_err(|error| file.fault(error))?;
        let mut reader = start.as_slice().chain(reader);
        if start.starts_with(b"\x1f\x8b") {
            self.stream(file, &mut self.meter.unpacked(MultiGzDecoder::new(reader)), layers + 1)
        } else if start.get(TAR_MAGIC_AT..).is_some_and(|rest| rest.starts_with(b"ustar")) && start.contains(&0) {
            self.tar(file, &mut reader, layers)
        } else if start.starts_with(ZIP_MAGIC) {
            let whole = read_start(&mut reader, MAX_PIPED_ZIP_BYTES as usize + 1).map_err(|error| file.fault(error))?;
            if whole.len() as u64 > MAX_PIPED_ZIP_BYTES {
                return Err(file.fault(Limit::PipedZip));
            }
            self.zip(file, Cursor::new(whole), layers)
        } else if let Some((_, format)) = UNSUPPORTED.iter().find(|(magic, _)| start.starts_with(magic)) {
            Err(file.fault(Fault::Unsupported(format)))
        } else {
            (self.visit)(file, &mut reader)
        }
    }

    fn tar(&mut self, file: &File, reader: &mut dyn Read, layers: usize) -> Result<(), Error> {
        let mut archive = tar::Archive::new(reader);
        for entry in archive.entries().map_err(|error| file.fault(error))? {
            let mut entry = entry.map_err(|error| file.fault(error))?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            if entry.header().entry_type().is_file() && layout::may_hold_objects(&path) {
                self.stream(&file.member(&path), &mut entry, layers + 1)?;
            }
        }
        // Gzip's checksum comes after the archive's end.
        io::copy(archive.into_inner(), &mut io::sink()).map(drop).map_err(|error| file.fault(error))
    }

    fn zip(&mut self, file: &File, reader: impl Read + Seek, layers: usize) -> Result<(), Error> {
        let fault = |error: ZipError| file.fault(Fault::Unreadable(error.to_string()));
        let mut archive = ZipArchive::new(reader).map_err(fault)?;
        for index in 0..archive.len() {
            let path = archive.name_for_index(index).transpose().map_err(fault)?.unwrap_or_default().replace('\\', "/");
            if layout::may_hold_objects(&path) {
                let entry = archive.by_index(index).map_err(fault)?;
                self.stream(&file.member(&path), &mut self.meter.unpacked(entry), layers + 1)?;
            }
        }
        Ok(())
    }
}
