//! Clusters in files: dumps, manifests, support bundles and unpend's own snapshots.
//!
//! `input` opens folders, archives and compression. `json` and `yaml` cut each file into objects, `collect` tells their
//! kinds, `decode` turns them into the model on two threads, and `assemble` makes a cluster of them.

mod assemble;
mod collect;
mod completeness;
mod decode;
mod error;
mod input;
mod json;
mod layout;
mod limits;
mod newest;
mod pod_templates;
mod positions;
mod proposal;
mod revise;
mod snapshot;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod validate;
mod yaml;

pub use assemble::Recording;
pub use error::Error;
pub use proposal::{Place, Proposal};
pub use snapshot::write_snapshot;

use std::path::{Path, PathBuf};

use collect::Purpose;
use decode::Decoded;
use error::Fault;
use input::Source;
use serde_json::Value;

use super::assumptions::Assumptions;
use crate::cluster::Change;
use crate::model::{Manifests, Text};

/// Reads files, folders and archives as one cluster. `-` is standard input. Of an object given twice, the later counts.
pub fn read(paths: &[PathBuf], assumptions: &Assumptions) -> Result<Recording, Error> {
    let sources: Vec<_> = paths.iter().map(|path| Source::Path(path)).collect();
    assemble::recording(&sources, assumptions)
}

pub fn read_bytes(name: &str, bytes: &[u8], assumptions: &Assumptions) -> Result<Recording, Error> {
    assemble::recording(&[Source::Bytes { name, bytes }], assumptions)
}

/// `namespace` is for the objects that name none.
pub fn read_manifests(path: &Path, namespace: Option<&Text>) -> Result<Manifests, Error> {
    let mut objects = Vec::new();
    let object = |change| if let Change::Put(object) = change { Some(object) } else { None };
    let keep = |decoded: Decoded| objects.extend(decoded.changes.into_iter().filter_map(object));
    let facts = collect::read(&[Source::Path(path)], Purpose::Manifests(namespace), keep)?;
    Ok(Manifests { objects, passed_over: facts.passed_over })
}

/// Reads a file that holds one JSON or YAML document.
pub fn read_value(path: &Path) -> Result<Value, Error> {
    let source = Source::Path(path);
    let mut documents = Vec::new();
    source.each_file(&mut |file, reader| {
        syntax::split(file, reader, &mut |piece| {
            let text::Piece::Document(span) = piece else { return Err(Fault::NotOneDocument.in_file(&file.name)) };
            if !documents.is_empty() {
                return Err(Fault::NotOneDocument.at(&file.name, span.line));
            }
            documents.push(span.parse(&file.name)?);
            Ok(())
        })
    })?;
    documents.pop().ok_or_else(|| Fault::NotOneDocument.in_file(&source.name()))
}
