//! `unpend timeline`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use chrono::TimeDelta;

use super::connection::parse_duration;
use super::finding::Finding;
use super::input::{Input, Loaded};
use super::output::Output;
use super::progress::Progress;
use crate::report::timeline;
use crate::runtime::live::Needs;
use crate::simulation::CancelToken;
use crate::source::files;
use crate::views::overview;
use crate::views::timeline::{Filter, Timeline};
use crate::words::timestamp;

const DEFAULT_SPAN: Duration = Duration::from_hours(1);

#[derive(clap::Args)]
pub struct Args {
    /// One pod or workload, such as web-0 or deploy/web: its waits, its changes, and those that bear on it
    #[arg(value_name = "POD | KIND/NAME")]
    target: Option<String>,
    /// How far to look back, such as 30m or 2d [default: 1h, or back to --before]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    since: Option<Duration>,
    /// An earlier snapshot or dump of the same cluster, to compare with
    #[arg(long, value_name = "PATH")]
    before: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let read = |path| Ok::<_, anyhow::Error>(files::read(std::slice::from_ref(path), &input.assumptions()?)?);
    let earlier = args.before.as_ref().map(read).transpose()?;
    let Loaded { mut snapshot, profiles } = input.load(Needs::Verdicts)?;
    let (namespace, now) = (input.namespace(), snapshot.now());
    if let Some(earlier) = &earlier {
        if earlier.time > now {
            bail!("--before is from {}, which is after {}; swap the two", timestamp(earlier.time), timestamp(now));
        }
        if earlier.cluster.is_another_than(&snapshot.cluster) {
            bail!("--before is of another cluster: none of its objects is in this one");
        }
        Arc::make_mut(&mut snapshot.cluster).remember_since(&earlier.cluster);
    }
    let back = |span| TimeDelta::from_std(span).ok().and_then(|span| now.checked_sub_signed(span));
    let since = match (args.since, earlier) {
        (None, Some(earlier)) => Some(earlier.time),
        (span, _) => back(span.unwrap_or(DEFAULT_SPAN)),
    };

    let cluster = &snapshot.cluster;
    let target = args.target.as_ref().map(|name| input.find_target(cluster, name)).transpose()?;
    let target = target.map(|target| target.workload(cluster));
    let progress = Progress::new("judging");
    let mut waiting = overview::waiting(cluster, &profiles, namespace.as_ref(), now);
    waiting.retain(|own| target.as_ref().is_none_or(|id| own.id == *id));
    let filter = Filter { since, namespace: namespace.as_ref(), target: target.as_ref() };
    let found = Timeline::of(cluster, &profiles, &waiting, &filter, &CancelToken::default())?;
    drop(progress);
    args.output.emit(
        || timeline::json(&snapshot, &found),
        || args.output.abridge(&snapshot.cluster, timeline::document(&snapshot, &found)),
    )?;
    Ok(Finding::Clear)
}
