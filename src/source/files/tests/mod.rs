mod dumps;
mod faults;
mod redaction;
mod snapshots;
mod spellings;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::error::Error;
use super::{Recording, read_bytes};
use crate::source::Assumptions;

const CLUSTER: &str = include_str!("../../../../tests/fixtures/files/cluster.yaml");

fn try_read(bytes: impl AsRef<[u8]>) -> Result<Recording, Error> {
    read_bytes("dump", bytes.as_ref(), &Assumptions::default())
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Recording {
    try_read(bytes).unwrap()
}

#[track_caller]
fn error(bytes: impl AsRef<[u8]>) -> String {
    try_read(bytes).map(drop).unwrap_err().to_string()
}

/// The fixture, as another YAML reader understands it.
fn list() -> Value {
    serde_saphyr::from_str(CLUSTER).unwrap()
}

fn items() -> Vec<Value> {
    list()["items"].as_array().unwrap().clone()
}

/// One kind of the fixture, as the API server lists it: without a kind on each item.
fn bare_items(kind: &str) -> Value {
    let bare = |mut item: Value| {
        item.as_object_mut().unwrap().retain(|field, _| field != "kind" && field != "apiVersion");
        item
    };
    items().into_iter().filter(|item| item["kind"] == kind).map(bare).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn tar(files: &[(&str, String)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(files: &[(&str, String)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (path, text) in files {
        archive.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
