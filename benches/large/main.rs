//! Times unpend on a generated cluster: `cargo bench -- [WHAT] [NODES]`. See `docs/performance.md`.
#![allow(clippy::unwrap_used, reason = "a benchmark that can't run should stop")]

mod cluster;
mod dump;
mod growth;
#[path = "../../tests/live/harness/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the live tests use the rest")]
mod harness;
mod live;
mod memory;
mod plans;
mod pools;
mod process;
mod queues;
mod shapes;

use std::time::Duration;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let nodes = arguments.iter().find_map(|word| word.parse().ok()).unwrap_or(5000);
    match arguments.first().map(String::as_str) {
        Some("live") => live::run(nodes),
        Some("shapes") => growth::reports(nodes, &arguments),
        Some("frames") => growth::frames(nodes, &arguments),
        Some("plans") => plans::run(),
        Some("pools") => pools::run(),
        Some("queues") => queues::run(),
        _ => memory::run(nodes),
    }
}

fn percentile(times: &[Duration], percent: usize) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted[(sorted.len() * percent).div_ceil(100).max(1) - 1]
}

fn median_of(rounds: usize, once: impl FnMut() -> Duration) -> Duration {
    percentile(&std::iter::repeat_with(once).take(rounds).collect::<Vec<_>>(), 50)
}

fn show(what: &str, time: Duration) {
    println!("{what:<52}{:>10.1} ms", time.as_secs_f64() * 1000.0);
}
