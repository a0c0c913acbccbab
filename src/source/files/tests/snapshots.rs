use std::fs;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;

use super::{CLUSTER, error, read};
use crate::cluster::Gap;
use crate::model::{Key, Kind};
use crate::source::files::Recording;
use crate::source::files::snapshot::{Header, write, write_snapshot};

/// The fixture, as a live connection with few rights might have it.
fn recording() -> Recording {
    let mut recording = read(CLUSTER);
    let coverage = &mut recording.cluster.coverage;
    coverage.set_gap(Kind::Pv, Some(Gap::Forbidden));
    coverage.set_gap(Kind::Pvc, Some(Gap::OnlyNamespace("payments".into())));
    coverage.set_gap(Kind::DeviceClass, Some(Gap::NotServed));
    coverage.set_gap(Kind::PodMetrics, Some(Gap::Failed("connection refused".into())));
    coverage.set_gap(Kind::Pdb, None);
    coverage.set_skipped(Kind::Job, Some((2, "missing field".into())));
    coverage.note_change(Kind::Pod, "2026-03-02T08:12:00.5Z".parse().unwrap());
    coverage.as_of = "2026-03-02T08:20:00Z".parse().unwrap();
    Recording { time: coverage.as_of, context: Some("acme-prod".into()), ..recording }
}

pub fn saved(recording: &Recording, redact: bool) -> String {
    let header = Header::new(&recording.cluster, recording.time, recording.context.as_ref()).unwrap();
    let mut packed = Vec::new();
    write(&mut packed, &recording.cluster, &header, redact).unwrap();
    let mut text = String::new();
    GzDecoder::new(packed.as_slice()).read_to_string(&mut text).unwrap();
    text
}

#[track_caller]
fn assert_same(one: &Recording, other: &Recording) {
    assert_eq!((one.time, &one.context, &one.cluster.coverage), (other.time, &other.context, &other.cluster.coverage));
    assert_eq!(one.cluster.features(), other.cluster.features());
    for kind in Kind::ALL {
        itertools::assert_equal(one.cluster.objects().of_kind(*kind), other.cluster.objects().of_kind(*kind));
    }
}

#[test]
fn a_snapshot_reads_back_as_the_same_model() {
    let cases = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings")).unwrap();
    let recorded = cases.map(|case| read(fs::read(case.unwrap().path().join("cluster.json.gz")).unwrap()));
    for original in recorded.chain([recording()]) {
        assert_same(&read(saved(&original, false)), &original);
    }
}

#[test]
fn format_1_stays_readable() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/files/format-1.json.gz");
    assert_same(&read(fs::read(path).unwrap()), &recording());
}

#[test]
fn a_newer_format_is_refused_before_its_objects_are_read() {
    assert_eq!(
        error(r#"{"kind":"List","unpend":{"format":2},"items":[{"kind":"Pod","metadata":7}]}"#),
        "dump: this snapshot has format 2, and this unpend reads up to format 1; upgrade unpend"
    );
}

#[test]
fn a_kind_that_was_loading_does_not_load_for_ever() {
    let mut recording = recording();
    recording.cluster.coverage.set_gap(Kind::Job, Some(Gap::Loading));
    let coverage = read(saved(&recording, false)).cluster.coverage;
    assert!(coverage.is_blind_to(Kind::Job) && !coverage.is_loading());
}

#[test]
fn secrets_are_never_saved_and_names_not_when_redacted() {
    let plain = saved(&recording(), false);
    let redacted = saved(&recording(), true);
    assert!(CLUSTER.contains("s3cr3t") && !plain.contains("s3cr3t"));
    for name in ["acme", "ledger", "payments", "falcon", "tenant", "trainer", "prod", "10-0-2-41", "west", "7d4b9c"] {
        assert!(plain.contains(name) && !redacted.contains(name), "{name}");
    }
}

#[test]
fn a_failed_save_leaves_nothing_behind() {
    let (folder, Recording { cluster, time, .. }) = (tempfile::tempdir().unwrap(), recording());
    let save = |path: &Path| write_snapshot(path, &cluster, time, None, false).map_err(|error| error.to_string());
    assert!(save(folder.path()).unwrap_err().contains("can't be written: it is not a regular file"));
    assert!(save(&folder.path().join("absent/a.gz")).unwrap_err().contains("can't be written: No such file"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn what_was_seen_while_watching_is_saved_and_redacted() {
    let mut original = recording();
    let (cluster, now) = (&mut original.cluster, original.time);
    cluster.history.since = Some(now);
    let node = cluster.nodes()[0].name().clone();
    let waiting = cluster.waiting_pods().find(|pod| pod.status().scheduled.is_some()).unwrap().key.clone();
    for (kind, key) in [(Kind::Node, Key::global(&node)), (Kind::Pod, waiting.clone())] {
        let delta = cluster.delete(kind, &key).unwrap();
        cluster.remember(delta, [now; 2]);
    }
    assert_eq!((cluster.history.records.len(), cluster.history.waits.len()), (1, 1));
    assert_eq!(read(saved(&original, false)).cluster.history, original.cluster.history);

    let redacted = saved(&original, true);
    assert!(!redacted.contains(node.as_str()) && !redacted.contains(waiting.name.as_str()), "{redacted}");
    let history = read(redacted).cluster.history;
    assert_eq!((history.since, history.records.len(), history.waits[0].until), (Some(now), 1, now));
}
