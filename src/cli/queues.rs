//! `unpend queues`.

use anyhow::{Result, bail};

use super::finding::Finding;
use super::input::Input;
use super::output::Output;
use super::progress::Progress;
use crate::diagnosis::VerdictCache;
use crate::report::queues as report;
use crate::runtime::live::Needs;
use crate::views::queues;
use crate::words;

#[derive(clap::Args)]
pub struct Args {
    /// One queue, with all of its holders and all of its line
    #[arg(value_name = "QUEUE")]
    name: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let snapshot = input.load(Needs::Verdicts)?.snapshot;
    let (cluster, now) = (&snapshot.cluster, snapshot.now());
    let all = Progress::during("judging", || VerdictCache::default().queues(cluster, now));
    let mut lines = queues::lines(&all, input.namespace().as_ref());
    if let Some(name) = &args.name {
        let known = words::some(lines.iter().filter_map(|line| line.name.non_empty()), 8);
        lines.retain(|line| line.name == name.as_str());
        if lines.is_empty() {
            let hint = if known.is_empty() { "none is in sight".to_owned() } else { format!("there are {known}") };
            bail!("no queue called {name}; {hint}");
        }
    }
    args.output
        .emit(|| report::json(&snapshot, &lines, now), || report::document(&snapshot, &lines, args.name.is_some()))?;
    Ok(Finding::stuck_if(lines.iter().any(|line| line.stuck_count() > 0)))
}
