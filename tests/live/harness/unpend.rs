//! Running the real binary, cut off from the kubeconfig, settings and proxies of whoever runs the tests.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::program;

/// One cluster, one user, and the current context `test`.
#[derive(Clone)]
pub struct Kubeconfig {
    cluster: Value,
    user: Value,
    namespace: Option<String>,
}

impl Kubeconfig {
    pub fn new(server: &str) -> Self {
        Self { cluster: json!({ "server": server }), user: json!({}), namespace: None }
    }

    pub fn cluster(mut self, field: &str, value: Value) -> Self {
        self.cluster[field] = value;
        self
    }

    pub fn user(self, user: Value) -> Self {
        Self { user, ..self }
    }

    pub fn namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..self }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{ "name": "test", "cluster": self.cluster }],
            "users": [{ "name": "test", "user": self.user }],
            "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test", "namespace": self.namespace } }],
        })
    }
}

pub struct Unpend {
    home: TempDir,
    pub(super) variables: Vec<(&'static str, OsString)>,
}

impl Unpend {
    /// `KUBECONFIG` names the file `kubeconfig` in its home, which is not there yet.
    pub fn without_kubeconfig() -> Self {
        let home = TempDir::new().unwrap();
        let variables = vec![
            ("HOME", home.path().into()),
            ("KUBECONFIG", home.path().join("kubeconfig").into()),
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
        ];
        Self { home, variables }
    }

    pub fn with(kubeconfig: &Kubeconfig) -> Self {
        let unpend = Self::without_kubeconfig();
        unpend.write("kubeconfig", &kubeconfig.to_json().to_string());
        unpend
    }

    pub fn variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// In its home, which is also where it runs.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::write(self.path("partial"), content).unwrap();
        fs::rename(self.path("partial"), self.path(name)).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_unpend"), arguments)
    }

    pub fn command_of(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(self.variables.clone()).current_dir(&self.home).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(arguments))
    }

    /// With the same home, kubeconfig and variables.
    pub fn kubectl(&self, arguments: &[&str]) -> Outcome {
        let kubectl = program("kubectl", self.home.path());
        Outcome::of(self.command_of(kubectl.get_program().to_str().unwrap(), arguments))
    }

    /// The JSON report of `explain`, which must find something stuck.
    #[track_caller]
    pub fn explain_stuck(&self, arguments: &[&str]) -> Value {
        self.run(&[&["explain", "-o", "json"], arguments].concat()).json(1)
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    fn of(mut command: Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, Some(code), "{self:#?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Exit 2, and nothing but one line on standard error that has all these words.
    #[track_caller]
    pub fn assert_error(&self, words: &[&str]) {
        assert_eq!((self.code, self.stdout.as_str(), self.stderr.lines().count()), (Some(2), "", 1), "{self:#?}");
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in {:?}", self.stderr);
        }
    }
}
