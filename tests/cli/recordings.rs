//! unpend against what real schedulers said. The differential test among the live tests adds recordings.

#[path = "../common/recording.rs"]
pub mod recording;

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::support::unpend;
use recording::Comparison;

pub fn all() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted().collect()
}

#[test]
fn verdicts_agree_with_the_recorded_schedulers() {
    let mut comparison = Comparison::default();
    for recording in all() {
        comparison.add(&recording, |arguments| {
            let run = unpend(arguments);
            assert_ne!(run.code, 2, "{}", run.stderr);
            run.stdout
        });
    }
    comparison.assert_agreement();
}
