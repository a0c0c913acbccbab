//! Protobuf and JSON must give the same model.
//!
//! The unit tests of `source::live` compare the two object by object, on replies that the test here records when
//! `UNPEND_RECORD` is set.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use http::Request;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, manifests, wait_for};

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

/// Without these the server would drop fields of the fixture.
const GATES: &str = "--feature-gates=ContainerRestartRules=true,ImageVolume=true";

fn fetch(plane: &ControlPlane, path: &str, media: &str) -> Vec<u8> {
    plane.api.send(&Request::get(path).header("Accept", media).body(Vec::new()).unwrap()).unwrap()
}

fn record(name: &str, reply: &[u8]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/live/fixtures/replies");
    fs::create_dir_all(&folder).unwrap();
    let mut file = GzEncoder::new(File::create(folder.join(format!("{name}.gz"))).unwrap(), Compression::best());
    file.write_all(reply).unwrap();
    file.finish().unwrap();
}

/// The objects of a snapshot, which is the model written out.
fn objects(snapshot: &Path, kinds: &[(&str, &str)]) -> Vec<Value> {
    let mut text = String::new();
    GzDecoder::new(File::open(snapshot).unwrap()).read_to_string(&mut text).unwrap();
    let list: Value = serde_json::from_str(&text).unwrap();
    let is_compared = |object: &&Value| kinds.iter().any(|(_, kind)| object["kind"] == *kind);
    list["items"].as_array().unwrap().iter().filter(is_compared).cloned().collect()
}

#[test]
#[ignore = "needs a control plane"]
fn a_cluster_read_as_protobuf_equals_its_json() {
    let mut plane = ControlPlane::start_with(&[GATES]);
    let fixture = manifests(include_str!("fixtures/every-field.yaml"));
    plane.api.load(&fixture);
    let kinds = fixture.iter().map(|object| (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap()));
    let kinds = kinds.unique().filter(|(_, kind)| !kind.ends_with("Class")).collect_vec();
    let unpend = plane.unpend("admin");

    let mut dump = String::new();
    for (api_version, kind) in &kinds {
        let path = plane.api.collection(api_version, kind, None);
        let list = plane.api.get(&path);
        wait_for("the watch cache", || {
            let cached = plane.api.get(&format!("{path}?resourceVersion=0"));
            let sorted =
                |list: &Value| list["items"].as_array().unwrap().iter().map(Value::to_string).sorted().join("\n");
            if sorted(&cached) == sorted(&list) { Ok(()) } else { Err(cached.to_string()) }
        });
        dump += &list.to_string();
        if std::env::var_os("UNPEND_RECORD").is_some() {
            record(&format!("{kind}.json"), &fetch(&plane, &path, JSON));
            record(&format!("{kind}.pb"), &fetch(&plane, &path, PROTOBUF));
        }
    }
    if std::env::var_os("UNPEND_RECORD").is_some() {
        let watch = |from: u32| format!("/api/v1/pods?watch=true&timeoutSeconds=1&resourceVersion={from}");
        record("watch.pb", &fetch(&plane, &watch(0), PROTOBUF));
        // A server knows only the changes since it started.
        plane.kill_server();
        plane.start_server();
        record("expired.pb", &fetch(&plane, &watch(1), PROTOBUF));
    }
    unpend.write("dump.json", &dump);

    for arguments in [&["snapshot", "live.gz"][..], &["snapshot", "dump.gz", "-f", "dump.json"]] {
        let outcome = unpend.run(arguments);
        assert_eq!(outcome.code, Some(0), "{outcome:#?}");
    }
    let [live, dumped] = ["live.gz", "dump.gz"].map(|name| objects(&unpend.path(name), &kinds));
    for (live, dumped) in live.iter().zip_eq(&dumped) {
        assert_eq!(live, dumped);
    }
    for object in fixture.iter().filter(|object| kinds.iter().any(|(_, kind)| object["kind"] == *kind)) {
        let identity = |object: &Value| json!([object["kind"], object["metadata"]["name"]]);
        assert!(live.iter().map(identity).contains(&identity(object)), "{} was not read", identity(object));
    }
}
