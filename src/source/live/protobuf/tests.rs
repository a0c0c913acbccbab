//! On a real server's replies for `tests/live/fixtures/every-field.yaml`. To record them anew:
//! `UNPEND_RECORD=1 cargo test --test live -- --ignored formats`

use std::collections::BTreeSet;
use std::io::Read;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde::Serialize;
use serde_json::Value;

use super::schema::{FieldType, Schema, schema};
use crate::model::{Kind, Object};
use crate::source::live::error::Fault;
use crate::source::live::reply::{Format, ListReader, WatchReader};
use crate::source::wire::Decoder;

type Decoded = Result<Option<Object>, String>;

fn kinds() -> Vec<Kind> {
    Kind::ALL.iter().copied().filter(|kind| schema(*kind).is_some()).collect()
}

fn recording(name: &str) -> Vec<u8> {
    let path = format!("{}/tests/live/fixtures/replies/{name}.gz", env!("CARGO_MANIFEST_DIR"));
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

fn reply(kind: Kind, format: Format) -> Vec<u8> {
    recording(&format!("{}.{}", kind.api().kind, if format == Format::Json { "json" } else { "pb" }))
}

fn read_list(kind: Kind, format: Format, bytes: &[u8], chunk_size: usize) -> Result<Vec<Decoded>, Fault> {
    let mut reader = ListReader::new(format);
    let mut decoder = Decoder::default();
    let mut items = Vec::new();
    for chunk in bytes.chunks(chunk_size) {
        reader.feed(chunk, |raw| items.push(raw.decode(&mut decoder, kind)))?;
    }
    reader.finish().map(|_| items)
}

fn read_watch(bytes: &[u8], chunk_size: usize) -> Result<Vec<(String, Decoded)>, Fault> {
    let mut reader = WatchReader::new(Format::Protobuf);
    let mut decoder = Decoder::default();
    let mut events = Vec::new();
    for chunk in bytes.chunks(chunk_size) {
        reader.feed(chunk, |action, raw| {
            let name = raw.identity().key().unwrap_or_default();
            events.push((format!("{action} {name}"), raw.decode(&mut decoder, Kind::Pod)));
            Ok(())
        })?;
    }
    Ok(events)
}

fn from_json(kind: Kind) -> Vec<Object> {
    let items = read_list(kind, Format::Json, &reply(kind, Format::Json), usize::MAX).unwrap();
    assert!(!items.is_empty(), "no {kind:?} was recorded");
    items.into_iter().map(|item| item.unwrap().unwrap()).collect()
}

#[test]
fn a_list_gives_the_same_objects_as_its_json_wherever_chunks_end() {
    for kind in kinds() {
        let expected: Vec<Decoded> = from_json(kind).into_iter().map(|object| Ok(Some(object))).collect();
        for chunk_size in [1, 2, 3, 7, 100, usize::MAX] {
            let found = read_list(kind, Format::Protobuf, &reply(kind, Format::Protobuf), chunk_size);
            assert_eq!(found.unwrap(), expected, "{kind:?} in chunks of {chunk_size}");
        }
    }
}

#[test]
fn a_watch_gives_the_same_pods_as_the_json_list() {
    let expected: Vec<_> =
        from_json(Kind::Pod).into_iter().map(|pod| (format!("ADDED {}", pod.key()), Ok(Some(pod)))).collect();
    for chunk_size in [1, 5, usize::MAX] {
        let mut events = read_watch(&recording("watch.pb"), chunk_size).unwrap();
        events.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(events, expected);
    }
}

#[test]
fn a_watch_that_starts_too_far_back_is_told_so() {
    let outcome = WatchReader::new(Format::Protobuf).feed(&recording("expired.pb"), |_, raw| Err(raw.fault()));
    assert!(outcome.unwrap_err().is(http::StatusCode::GONE));
}

#[test]
fn a_list_that_is_cut_anywhere_never_passes_for_a_shorter_one() {
    for format in [Format::Json, Format::Protobuf] {
        let bytes = reply(Kind::Event, format);
        let whole = read_list(Kind::Event, format, &bytes, usize::MAX);
        for length in 0..bytes.len() {
            let cut = read_list(Kind::Event, format, &bytes[..length], usize::MAX);
            assert!(cut == Err(Fault::CutShort) || cut == whole, "{format:?} cut at {length}: {cut:?}");
        }
    }
}

#[derive(Default)]
struct Names {
    in_schema: BTreeSet<String>,
    in_model: BTreeSet<String>,
}

impl Names {
    fn collect(&mut self, value: &Value, field_type: FieldType) {
        match (value, field_type) {
            (Value::Array(items), FieldType::List(field_type)) => {
                for item in items {
                    self.collect(item, *field_type);
                }
            }
            (_, FieldType::Message(schema)) => {
                self.in_model.extend(value.as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
                self.collect_fields(value, schema);
            }
            _ => {}
        }
    }

    fn collect_fields(&mut self, object: &Value, schema: Schema) {
        for (_, name, field_type) in schema {
            self.in_schema.insert((*name).to_owned());
            match field_type {
                FieldType::Inline(schema) => self.collect_fields(object, schema),
                _ => self.collect(&object[name], *field_type),
            }
        }
    }
}

/// Kinds share the model's types, so a field need only be in the schema of one of them.
#[test]
fn no_field_of_the_model_is_missing_from_the_schema() {
    let mut names = Names::default();
    for kind in kinds() {
        for object in from_json(kind) {
            let value = object.serialize(serde_json::value::Serializer, |pod, serializer| {
                serde_json::json!({ "spec": pod.spec }).serialize(serializer)
            });
            names.collect(&value.unwrap(), FieldType::Message(schema(kind).unwrap()));
        }
    }
    // DaemonSets come as JSON, and the settings are made of a Deployment's flags.
    assert_eq!(
        names.in_model.difference(&names.in_schema).collect::<Vec<_>>(),
        ["desiredNumberScheduled", "settings", "updatedNumberScheduled"]
    );
}

/// Each edit replaces a few bytes with a few others.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<u8>)>> {
    let byte = prop_oneof![any::<u8>(), Just(0xff), Just(0)];
    let overwrite = (any::<Index>(), Just(1), prop::collection::vec(byte.clone(), 1));
    let splice = (any::<Index>(), 0..12_usize, prop::collection::vec(byte, 0..12));
    prop::collection::vec(prop_oneof![4 => overwrite, 1 => splice], 1..6)
}

fn mangle(mut bytes: Vec<u8>, edits: Vec<(Index, usize, Vec<u8>)>) -> Vec<u8> {
    for (place, removed, added) in edits {
        let index = place.index(bytes.len());
        bytes.splice(index..bytes.len().min(index + removed), added);
    }
    bytes
}

proptest! {
    #![proptest_config(crate::testing::seeded(1500))]

    #[test]
    fn a_mangled_list_never_panics_and_reads_alike_in_any_chunks(kind in select(kinds()), edits in edits(), size in 1..300_usize) {
        let bytes = mangle(reply(kind, Format::Protobuf), edits);
        let [chunked, whole] = [size, usize::MAX].map(|size| read_list(kind, Format::Protobuf, &bytes, size));
        prop_assert_eq!(chunked, whole);
    }

    #[test]
    fn a_mangled_watch_never_panics_and_reads_alike_in_any_chunks(edits in edits(), size in 1..300_usize) {
        let bytes = mangle(recording("watch.pb"), edits);
        prop_assert_eq!(read_watch(&bytes, size), read_watch(&bytes, usize::MAX));
    }
}
