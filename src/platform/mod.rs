//! What differs between operating systems. Each file gives the same few items.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{CAN_SUSPEND, on_termination, program, suspend};

use std::io;
use std::process::{Child, Command};

/// A child that can't take the terminal's keys. It is killed with all that it has started, unless it is released.
pub struct Job(Option<u32>);

impl Job {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = system::detach(command).spawn()?;
        let job = Self(Some(child.id()));
        Ok((child, job))
    }

    pub fn release(mut self) {
        self.0 = None;
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // It fails only if the child has just ended.
        let _ = self.0.map(system::kill_tree);
    }
}
