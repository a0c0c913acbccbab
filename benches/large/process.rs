//! What Linux tells of a process.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// `VmHWM` is the peak, and `VmRSS` the present size.
pub fn megabytes(pid: u32, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.split_whitespace().nth(1)?.parse::<u64>().ok()? / 1024)
}

/// The time that a report takes, and its peak memory in MB.
pub fn run_to_end(command: &mut Command) -> (Duration, u64) {
    let (start, mut peak) = (Instant::now(), 0);
    let mut child = command.spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(megabytes(child.id(), "VmHWM").unwrap_or(0));
        sleep(Duration::from_millis(2));
    }
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 1)), "{command:?} failed");
    (start.elapsed(), peak)
}
