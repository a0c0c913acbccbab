//! Windows.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The process gets a console of its own, which no one sees.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub const CAN_SUSPEND: bool = false;

pub fn suspend() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// In raw mode Ctrl-C is a key, and whatever else ends a process here gives it no say.
pub fn on_termination(_: impl FnOnce(i32) + Send + 'static) {}

/// `Command` looks only for `.exe`, and the tools of several clouds are `.cmd` files.
pub fn program(name: &Path) -> PathBuf {
    which::which(name).unwrap_or_else(|_| name.to_owned())
}

pub fn detach(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NO_WINDOW)
}

pub fn kill_tree(child: u32) -> io::Result<()> {
    detach(Command::new("taskkill").args(["/F", "/T", "/PID", &child.to_string()])).output().map(drop)
}
