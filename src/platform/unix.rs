//! Linux and macOS.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_current_process_group, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

pub const CAN_SUSPEND: bool = true;

/// Stops the whole job, as Ctrl-Z does outside raw mode. Returns after `fg`.
pub fn suspend() -> io::Result<()> {
    Ok(kill_current_process_group(Signal::TSTP)?)
}

/// Calls `end` with the customary exit status once the process is told to end.
pub fn on_termination(end: impl FnOnce(i32) + Send + 'static) {
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT]) {
        std::thread::spawn(move || signals.forever().next().map(|signal| end(128 + signal)));
    }
}

/// What to run for a command's name.
pub fn program(name: &Path) -> PathBuf {
    name.to_owned()
}

/// Outside the terminal's foreground group it can't read keys, even by opening /dev/tty.
pub fn detach(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub fn kill_tree(child: u32) -> io::Result<()> {
    let group = Pid::from_raw(child.cast_signed()).ok_or(io::ErrorKind::NotFound)?;
    Ok(kill_process_group(group, Signal::KILL)?)
}
