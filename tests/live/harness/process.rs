//! The control plane's programs.

use std::env;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use rustix::process::{Pid, Signal, kill_process};

/// One of the programs that `scripts/install-control-plane.sh` installs, with no settings from the environment.
pub fn program(name: &str, home: &Path) -> Command {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
    let prefix = variable("UNPEND_CONTROL_PLANE").unwrap_or_else(|| cache().join("unpend/control-plane/1.34"));
    let path = std::path::absolute(prefix.join("bin").join(name)).unwrap();
    assert!(path.exists(), "{} is missing: run scripts/install-control-plane.sh", path.display());
    let mut command = Command::new(path);
    command.env_clear().env("HOME", home).current_dir(home).stdin(Stdio::null());
    command
}

/// A port that nothing listens on. It is below those of outgoing connections, so it stays free for a restart.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| AtomicU16::new(fastrand::u16(12_000..30_000)));
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// A running program, which is killed when this is dropped.
pub struct Process {
    pub child: Child,
    pub log: PathBuf,
}

impl Process {
    pub fn start(name: &str, folder: &Path, arguments: &[impl AsRef<str>]) -> Self {
        let log = folder.join(format!("{name}.log"));
        let file = File::create(&log).unwrap();
        let mut command = program(name, folder);
        command.args(arguments.iter().map(AsRef::as_ref)).stdout(file.try_clone().unwrap()).stderr(file);
        Self { child: command.spawn().unwrap(), log }
    }

    pub fn assert_running(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            panic!("a program ended with {status}:\n{}", fs::read_to_string(&self.log).unwrap());
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
