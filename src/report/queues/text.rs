//! The `queues` report, whose parts the Queues pane shows too.

use itertools::Itertools;

use crate::addons::queueing::QuotaUse;
use crate::diagnosis::Caveat;
use crate::diagnosis::queueing::words as queueing;
use crate::model::Time;
use crate::report::cause;
use crate::report::document::{Document, Span, Table, Tone};
use crate::report::heading::preamble;
use crate::runtime::Snapshot;
use crate::views::queues::Line;
use crate::words::{self, age, count};

pub const LEGEND: &str = "█ used  ▓ borrowed  · nominal, unused";
const BAR_WIDTH: usize = 16;
const MAX_ROWS: usize = 5;

/// Its whole width is the nominal quota, or the use where that is more.
pub fn bar(quota: &QuotaUse, width: usize) -> String {
    let used = quota.used as f64;
    let whole = quota.nominal.max(used).max(f64::MIN_POSITIVE);
    // Anything at all gets a cell.
    let cells = |amount: f64| {
        let rounded = usize::try_from((amount / whole * width as f64).round() as i64).unwrap_or(0);
        rounded.max(usize::from(amount > 0.0)).min(width)
    };
    let borrowed = cells(quota.borrowed());
    let own = if borrowed > 0 { width - borrowed } else { cells(used).min(width - usize::from(used < whole)) };
    ["█".repeat(own), "▓".repeat(borrowed), "·".repeat(width - own - borrowed)].concat()
}

/// Used, nominal, borrowed, and the most that it can have.
pub fn amounts(quota: &QuotaUse) -> [Span; 4] {
    let written = |amount: f64| match &quota.resource {
        resource if resource.is_extended() => words::fraction(resource, amount),
        resource => words::compact(resource, amount as i64),
    };
    let borrowed = if quota.borrowed() > 0.0 { Tone::Warn.on(written(quota.borrowed())) } else { Tone::Dim.on("-") };
    [written(quota.used as f64).into(), written(quota.nominal).into(), borrowed, Tone::Dim.on(written(quota.most))]
}

/// `3 queues · 1 stuck · 7 waiting`.
pub fn tally(lines: &[Line]) -> String {
    let stuck: usize = lines.iter().map(Line::stuck_count).sum();
    let waiting = lines.iter().map(|line| line.waiting.len()).sum::<usize>() - stuck;
    let queues = count(lines.iter().filter(|line| line.load.is_some()).count(), "queue");
    let jobs = [(stuck, "stuck"), (waiting, "waiting")].into_iter().filter(|(jobs, _)| *jobs > 0);
    [queues].into_iter().chain(jobs.map(|(jobs, state)| format!("{} {state}", count(jobs, "job")))).join(" · ")
}

pub fn title(line: &Line) -> Vec<Span> {
    let name = line.name.non_empty().map_or("gangs", |name| name.as_str());
    let load = line.load.as_ref();
    let cohort = load.and_then(|load| load.cohort.as_ref()).map(|cohort| format!("cohort {cohort}").into());
    let fault = load.and_then(|load| load.fault.as_ref()).map(|cause| Tone::Bad.on(queueing::fault(cause)));
    let unseen = (load.is_none() && !line.name.is_empty()).then(|| Tone::Warn.on("no such queue in sight"));
    [Tone::Strong.on(name), line.system.name.into()].into_iter().chain(cohort).chain(fault).chain(unseen).collect()
}

fn quotas(line: &Line) -> Table {
    let all = line.load.as_ref().map_or(&[][..], |load| &load.quotas);
    let mut table = Table::new(["RESOURCE", "", ">USED", ">NOMINAL", ">BORROWED", ">MAX"]);
    for quota in all {
        let name = quota.flavor.iter().map(ToString::to_string).chain([quota.resource.to_string()]).join(": ");
        table.row([name.into(), Tone::Accent.on(bar(quota, BAR_WIDTH))].into_iter().chain(amounts(quota)));
    }
    table
}

fn and_more(table: &mut Table, all: usize) {
    if all > table.rows.len() {
        table.row([Span::default(), Tone::Dim.on(format!("{} more", all - table.rows.len()))]);
    }
}

pub fn holders(line: &Line, max: usize, now: Time) -> Table {
    let mut table = Table::new([" ", "HOLDER", ">FOR", "HOLDS"]);
    for holder in line.holders().take(max) {
        let marks = queueing::marks(holder);
        let tone = if marks.is_empty() { Tone::Plain } else { Tone::Warn };
        let holds = marks.into_iter().chain([queueing::amounts(&holder.held)]).join("; ");
        table.row([Span::default(), holder.job.to_string().into(), age(holder.since, now).into(), tone.on(holds)]);
    }
    and_more(&mut table, line.holders().len());
    table
}

pub fn next_up(line: &Line, max: usize, now: Time) -> Table {
    let mut table = Table::new([">#", "NEXT", ">PODS", ">WAIT", "CAUSE"]);
    for group in line.waiting.iter().take(max) {
        let place = group.place.map(|place| place.position.to_string()).unwrap_or_default();
        let gist = queueing::gist(group, now);
        let cause = if group.is_stuck() { Tone::Bad.on(format!("stuck: {gist}")) } else { gist.into() };
        table.row([
            place.into(),
            group.job.to_string().into(),
            group.size.to_string().into(),
            age(group.since, now).into(),
            cause,
        ]);
    }
    and_more(&mut table, line.waiting.len());
    table
}

/// With up to `max` holders, and as many of those that wait.
pub fn line_in_full(line: &Line, max: usize, now: Time) -> Document {
    let mut document = cause::doubts(line.waiting.iter().flat_map(|group| Caveat::of_group(group)));
    document.table(quotas(line));
    document.table(holders(line, max, now));
    document.table(next_up(line, max, now));
    if document.blocks.is_empty() {
        document.paragraph(Tone::Dim.on("No job holds or wants any of it."));
    }
    document
}

/// Unless it is `thorough`, only the first few holders and jobs of each queue are named.
pub fn document(snapshot: &Snapshot, lines: &[Line], thorough: bool) -> Document {
    let mut document = preamble(snapshot, &tally(lines));
    document.paragraph(Tone::Dim.on(if lines.is_empty() { "No queue or waiting gang is in sight." } else { LEGEND }));
    for line in lines {
        document.heading(title(line).iter().map(|span| &span.text).join(" · "));
        document.append(line_in_full(line, if thorough { usize::MAX } else { MAX_ROWS }, snapshot.now()));
    }
    document
}
