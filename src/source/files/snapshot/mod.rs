//! Snapshots: the model written back as a gzipped Kubernetes `List`, with a header for what objects can't say.

mod header;
mod history;
mod object;
mod pod;
mod redact;

pub use header::{FORMAT, Header};

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use object::to_json;
use redact::Redactor;
use serde_json::Value;

use super::error::{Error, Fault};
use crate::cluster::Cluster;
use crate::model::{Kind, Text, Time};

/// Saves the cluster as it stood at that `time`. The file appears whole or not at all, readable only by its owner.
pub fn write_snapshot(
    path: &Path,
    cluster: &Cluster,
    time: Time,
    context: Option<&Text>,
    redact: bool,
) -> Result<(), Error> {
    let save = || {
        // Renaming would replace a link, or a device such as /dev/null, instead of writing to it.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if path.exists() && !path.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().prefix(".unpend").tempfile_in(folder)?;
        write(&mut file, cluster, &Header::new(cluster, time, context.filter(|_| !redact))?, redact)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    save().map_err(|error| Fault::unwritable(&error).in_file(&Text::new(&path.to_string_lossy())))
}

pub(super) fn write(out: impl Write, cluster: &Cluster, header: &Header, redact: bool) -> io::Result<()> {
    // Pods go last, where a reader has the least work with them.
    let objects =
        || Kind::ALL.iter().rev().flat_map(|kind| cluster.objects().of_kind(*kind)).map(|object| to_json(&object));
    let mut header = serde_json::to_value(header)?;
    let redactor = redact.then(|| Redactor::new(cluster, objects().chain([Ok(header.clone())]))).transpose()?;
    let hide = |value: &mut Value| redactor.iter().try_for_each(|redactor| redactor.apply(value));
    hide(&mut header)?;

    let mut out = BufWriter::with_capacity(64 << 10, GzEncoder::new(out, Compression::default()));
    write!(out, r#"{{"apiVersion":"v1","kind":"List","unpend":{header},"items":["#)?;
    for (index, object) in objects().enumerate() {
        let mut object = object?;
        hide(&mut object)?;
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut out, &object)?;
    }
    out.write_all(b"\n]}\n")?;
    out.into_inner()?.finish().map(drop)
}
