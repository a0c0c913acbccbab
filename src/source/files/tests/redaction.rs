//! What a redacted snapshot hides and what it keeps, on every cluster that the tests have.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use super::snapshots::saved;
use super::{read, try_read};
use crate::diagnosis::Diagnosis;
use crate::engine::Profiles;
use crate::model::Kind;
use crate::source::files::Recording;
use crate::source::wire::Decoder;
use crate::views::overview;

/// Each with a piece of it that must not show either.
const MARKERS: [(&str, &str); 7] = [
    ("zqmarker", "zqmarker"),
    ("ZqMarker", "ZqMarker"),
    ("4-83-207-19", "83-207"),
    ("71:72:73:74:75:76", "73:74"),
    ("2600:1907::4242", "1907:"),
    ("7171-5678-9012", "5678-9012"),
    ("987654321987", "987654321987"),
];

fn clusters() -> impl Iterator<Item = (String, Recording)> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let walk = |folder| walkdir::WalkDir::new(tests.join(folder)).sort_by_file_name().into_iter().flatten();
    let files = walk("fixtures").chain(walk("recordings")).filter(|entry| entry.file_type().is_file()).collect_vec();
    let read = |entry: walkdir::DirEntry| {
        Some((entry.path().display().to_string(), try_read(std::fs::read(entry.path()).unwrap()).ok()?))
    };
    files.into_iter().filter_map(read)
}

/// The JSON pointer to every value, with whether it is a string.
fn places(value: &Value, pointer: &str, found: &mut Vec<(String, bool)>) {
    found.push((pointer.to_owned(), value.is_string()));
    let escape = |key: &str| key.replace('~', "~0").replace('/', "~1");
    for (key, field) in value.as_object().into_iter().flatten() {
        places(field, &format!("{pointer}/{}", escape(key)), found);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        places(item, &format!("{pointer}/{index}"), found);
    }
}

fn places_in(value: &Value) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    places(value, "", &mut found);
    found
}

fn diagnoses(Recording { cluster, time, .. }: &Recording) -> impl Iterator<Item = Diagnosis> {
    overview::waiting(cluster, &Profiles::default(), None, *time).into_iter().flat_map(|own| own.pods)
}

/// Whether a new node may come is then estimated from the names of instance types, which are hidden.
fn has_estimates(recording: &Recording) -> bool {
    recording.cluster.objects().node_pools.iter().next().is_some()
}

/// Whether each pod is stuck, and how many nodes it fits.
fn verdicts(recording: &Recording) -> Vec<(bool, Option<usize>)> {
    let is_stuck = |own: &Diagnosis| own.stuck && !has_estimates(recording);
    diagnoses(recording).map(|own| (is_stuck(&own), own.fit_result.map(|result| result.fitting))).sorted().collect()
}

fn codes(recording: &Recording) -> Vec<(&'static str, bool)> {
    // These rest on what an address or a name says, which is just what redaction hides.
    let general = |code| match code {
        "pod-addresses-leaked" => "pod-range-exhausted",
        "resource-only-by-claim" | "resource-renamed" => "resource-not-advertised",
        other => other,
    };
    diagnoses(recording).map(|own| (general(own.code()), own.stuck)).sorted().collect()
}

/// Puts a marker into each string and each map of a sort that hasn't had one, unless the object then can't be read.
fn plant(object: &mut Value, done: &mut BTreeSet<String>, random: &mut fastrand::Rng) {
    let kind = Kind::recognize(object["apiVersion"].as_str(), object["kind"].as_str().unwrap()).unwrap_or(Kind::Custom);
    for (pointer, is_string) in places_in(object) {
        let sort = format!("{}{}", object["kind"], pointer.replace(char::is_numeric, ""));
        let is_type = ["/kind", "/apiVersion"].contains(&pointer.as_str());
        if (is_type && kind != Kind::Custom) || !done.insert(sort) {
            continue;
        }
        // The API server allows no colon in a name or a label.
        let markers = MARKERS.iter().filter(|(marker, _)| !marker.contains(':') || pointer.ends_with("/message"));
        let (marker, _) = random.choice(markers.collect_vec()).unwrap();
        let mut changed = object.clone();
        match changed.pointer_mut(&pointer).unwrap() {
            // A file's reader takes only one word for a kind.
            Value::String(text) if pointer == "/kind" => text.insert_str(0, "ZqMarker"),
            Value::String(text) if is_string => *text = format!("{marker}-{text}").trim_end_matches('-').to_owned(),
            Value::Object(fields) => drop(fields.insert(format!("{marker}/key"), json!("1"))),
            _ => continue,
        }
        if matches!(Decoder::default().decode_value(kind, changed.clone()), Ok(Some(_))) {
            *object = changed;
        }
    }
}

#[test]
fn a_marker_in_any_string_of_any_kind_is_gone_and_the_verdicts_stay() {
    let (mut done, mut kinds, mut random) = (BTreeSet::new(), BTreeSet::<Kind>::new(), fastrand::Rng::with_seed(2026));
    let mut planted = 0;
    for (name, recording) in clusters() {
        let mut list: Value = serde_json::from_str(&saved(&recording, false)).unwrap();
        let before = done.len();
        list["items"].as_array_mut().unwrap().iter_mut().for_each(|object| plant(object, &mut done, &mut random));
        if done.len() == before {
            continue;
        }
        let marked = read(list.to_string());
        kinds.extend(Kind::ALL.iter().filter(|kind| marked.cluster.objects().of_kind(**kind).next().is_some()));
        let (plain, redacted) = (saved(&marked, false), saved(&marked, true));
        for (_, piece) in MARKERS {
            planted += plain.matches(piece).count();
            let leak = redacted.lines().find(|line| line.contains(piece));
            assert_eq!(leak, None, "{piece} in {name}");
        }
        assert_eq!(verdicts(&read(redacted)), verdicts(&marked), "{name}");
    }
    assert!(planted > 1000, "{planted}");
    assert_eq!(Kind::ALL.iter().filter(|kind| !kinds.contains(kind)).collect_vec(), [&Kind::Pod; 0]);
}

/// A field or a constant that is missing from `public_names.txt` gets an alias, and is then lost on reading.
#[test]
fn redaction_loses_no_field_and_changes_no_cause() {
    let mut faults = Vec::new();
    for (name, recording) in clusters() {
        let text = saved(&recording, true);
        let hidden = try_read(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        let size = |text: &str| places_in(&serde_json::from_str(text).unwrap()).len();
        if size(&saved(&hidden, false)) < size(&saved(&recording, false)) {
            faults.push(format!("{name} loses fields"));
        }
        if !has_estimates(&recording) && codes(&hidden) != codes(&recording) {
            faults.push(format!("{name}: {:?} became {:?}", codes(&recording), codes(&hidden)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
