//! Manifests that are up for review, with their text and each object's place in it.

use std::io::Read;
use std::path::PathBuf;

use foldhash::HashMap;

use super::collect::{self, Purpose};
use super::decode::Decoded;
use super::error::Error;
use super::input::{File, Source};
use super::limits::{Limit, MAX_PROPOSAL_BYTES};
use super::positions::object_at;
use super::revise::revised;
use crate::cluster::Change;
use crate::fixes::operations::Difference;
use crate::model::{Key, Kind, Manifests, Object, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Text,
    pub line: usize,
}

pub struct Proposal {
    pub manifests: Manifests,
    places: HashMap<(Kind, Key), Place>,
    texts: Texts,
}

/// Of the files that are in UTF-8.
struct Texts(HashMap<Text, String>);

/// One of a file's documents, so that the others need not be parsed.
struct Excerpt<'a> {
    before: &'a str,
    own: &'a str,
    after: &'a str,
    /// Of the object, within it.
    line: usize,
}

impl Proposal {
    /// `namespace` is for the objects that name none.
    pub fn read(paths: &[PathBuf], namespace: Option<&Text>) -> Result<Self, Error> {
        let mut left = MAX_PROPOSAL_BYTES;
        let mut held = Vec::new();
        for source in paths.iter().map(|path| Source::Path(path)) {
            let mut files = Vec::new();
            source.each_file(&mut |file, reader| {
                let mut bytes = Vec::new();
                reader.take(left as u64 + 1).read_to_end(&mut bytes).map_err(|error| file.fault(error))?;
                left = left.checked_sub(bytes.len()).ok_or_else(|| file.fault(Limit::Proposal))?;
                files.push((file.clone(), bytes));
                Ok(())
            })?;
            held.push((source.name(), files));
        }
        let as_text =
            |(file, bytes): &(File, Vec<u8>)| Some((file.name.clone(), str::from_utf8(bytes).ok()?.to_owned()));
        let texts = Texts(held.iter().flat_map(|(_, files)| files).filter_map(as_text).collect());

        let (mut objects, mut places) = (Vec::new(), HashMap::default());
        let keep = |Decoded { changes, lines, .. }: Decoded| {
            let put = changes
                .into_iter()
                .filter_map(|change| if let Change::Put(object) = change { Some(object) } else { None });
            for (object, (file, line)) in put.zip(lines) {
                places.insert((object.kind(), object.key()), Place { file, line });
                objects.push(object);
            }
        };
        let sources: Vec<_> = held.iter().map(|(name, files)| Source::Held { name, files }).collect();
        let facts = collect::read(&sources, Purpose::Review(namespace), keep).map_err(|error| {
            error.narrowed(|file, line, cause| {
                let excerpt = texts.excerpt(&Place { file: file.clone(), line })?;
                Some(line - excerpt.line + object_at(excerpt.own, excerpt.line)?.line_of(cause)?)
            })
        })?;
        Ok(Self { manifests: Manifests { objects, passed_over: facts.passed_over }, places, texts })
    }

    pub fn place(&self, object: &Object) -> Option<&Place> {
        self.places.get(&(object.kind(), object.key()))
    }

    /// The file of a chart that `helm template` has rendered the object from.
    pub fn chart_file(&self, place: &Place) -> Option<Text> {
        let mut lines = self.texts.excerpt(place)?.own.lines();
        lines.find_map(|line| line.strip_prefix("# Source: ")).map(Text::new)
    }

    /// The file as it is, and with these changes to the object at that place.
    pub fn revised(&self, place: &Place, differences: &[Difference]) -> Option<[String; 2]> {
        let Excerpt { before, own, after, line } = self.texts.excerpt(place)?;
        Some([[before, own, after].concat(), [before, &revised(own, line, differences)?, after].concat()])
    }
}

impl Texts {
    fn excerpt(&self, Place { file, line }: &Place) -> Option<Excerpt<'_>> {
        let text = self.0.get(file)?;
        let at: usize = text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
        let first = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let start = text[..at].rfind("\n---").map_or(first, |index| index + 1);
        let end = text[at..].find("\n---").map_or(text.len(), |index| at + index + 1);
        let (before, own) = (&text[..start], text.get(start..end)?);
        Some(Excerpt { before, own, after: &text[end..], line: line - before.matches('\n').count() })
    }
}
