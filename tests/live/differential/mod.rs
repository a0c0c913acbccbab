//! unpend against the real scheduler, on random clusters.
//!
//! - `UNPEND_SEEDS=100..120` picks other clusters.
//! - `UNPEND_RECORD=tests/recordings` keeps them and the scheduler's verdicts there, for a plain `cargo test` to check.
//! - `UNPEND_CONTROL_PLANE` picks the Kubernetes version, as for all live tests.

mod extender;
mod generate;
mod oracle;
#[path = "../../common/recording.rs"]
mod recording;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, Unpend, seeds};
use generate::Topic;
use recording::{CLUSTER_FILE, Comparison, EXPECTED_FILE, Expected};

/// The cases outlive the test either way, so that a difference can be looked into.
fn folder() -> PathBuf {
    let scratch = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential");
    std::path::absolute(std::env::var_os("UNPEND_RECORD").map_or_else(scratch, PathBuf::from)).unwrap()
}

fn save(recording: &Path, objects: &[Value], expected: &Expected) {
    fs::create_dir_all(recording).unwrap();
    let mut cluster = GzEncoder::new(File::create(recording.join(CLUSTER_FILE)).unwrap(), Compression::best());
    cluster.write_all(json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string().as_bytes()).unwrap();
    cluster.finish().unwrap();
    // A line for each pod keeps the file small and its diffs readable.
    let pods = expected.pods.iter().map(|(name, verdict)| format!("{}: {}", json!(name), json!(verdict))).join(",\n");
    let text = format!("{{\"kubernetesVersion\": {}, \"pods\": {{\n{pods}\n}}}}\n", json!(expected.kubernetes_version));
    fs::write(recording.join(EXPECTED_FILE), text).unwrap();
}

#[test]
#[ignore = "needs a control plane"]
fn verdicts_agree_with_the_real_scheduler() {
    let (mut plane, unpend, mut comparison) =
        (ControlPlane::start(), Unpend::without_kubeconfig(), Comparison::default());
    let version = plane.api.get("/version")["gitVersion"].as_str().unwrap().trim_start_matches('v').to_owned();
    let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
    for (seed, topic) in seeds(1..4).into_iter().cartesian_product(Topic::in_version(minor)) {
        let (objects, pods) = oracle::ask(&mut plane, &generate::cluster(topic, seed));
        let recording = folder().join(format!("{}-1.{minor}-{seed}", topic.name()));
        save(&recording, &objects, &Expected { kubernetes_version: version.clone(), pods });
        comparison.add(&recording, |arguments| {
            let outcome = unpend.run(arguments);
            assert_ne!(outcome.code, Some(2), "{}", outcome.stderr);
            outcome.stdout
        });
    }
    comparison.assert_agreement();
}
