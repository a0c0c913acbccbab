//! Running the binary with no way to reach a cluster.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }

    /// The one line on standard error of a run that must have failed.
    pub fn error(&self) -> &str {
        assert_eq!((self.code, self.stdout.as_str(), self.stderr.lines().count()), (2, "", 1), "{}", self.stderr);
        self.stderr.trim_end()
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// With an empty environment, so without proxies or in-cluster settings, and a kubeconfig that doesn't exist.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_unpend"));
    let nowhere = fixture("no-such-folder");
    command.env_clear().env("KUBECONFIG", nowhere.join("kubeconfig")).env("HOME", nowhere).current_dir(fixture(""));
    command
}

/// Paths are relative to the fixtures.
pub fn unpend(args: &[&str]) -> Run {
    unpend_with_input(args, b"")
}

pub fn unpend_with_input(args: &[&str], input: &[u8]) -> Run {
    let mut child =
        command().args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The program may rightly stop reading early.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
