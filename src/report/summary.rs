//! All that waits in a few words each: the tally, and a row for each matter.

use itertools::Itertools;

use super::document::{Span, Tone};
use crate::history::{self, Role, Trigger};
use crate::model::Time;
use crate::views::overview::{Tally, Waiting};
use crate::views::triage::Matter;
use crate::views::urgency::{Lane, Severity};
use crate::words::{agree, count};

/// `7 stuck in 3 workloads`.
pub fn tally(Tally { stuck_pods: pods, stuck_workloads, coming, batch }: Tally) -> String {
    let others = [(coming, format!("on {} way", agree(coming, "its", "their"))), (batch, "batch waiting".to_owned())];
    match others.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}")).join(" · ")
    {
        others if !others.is_empty() => format!("{pods} stuck · {others}"),
        _ if pods == 0 => "nothing is stuck".to_owned(),
        _ => format!("{pods} stuck in {}", count(stuck_workloads, "workload")),
    }
}

pub fn lane_title(lane: Lane) -> &'static str {
    match lane {
        Lane::Stuck => "Stuck",
        Lane::OnItsWay => "On its way",
        Lane::WaitsItsTurn => "Waiting its turn",
    }
}

pub fn severity_word(severity: Severity) -> Span {
    match severity {
        Severity::Down => Tone::Bad.on("down"),
        Severity::Degraded => Tone::Warn.on("degraded"),
        Severity::StalledRollout => Tone::Plain.on("rollout"),
        Severity::BarePod => Tone::Dim.on("bare pod"),
        Severity::Batch => Tone::Dim.on("batch"),
    }
}

/// `degraded: 3 of 4 ready`.
pub fn health(waiting: &Waiting) -> Span {
    let word = severity_word(waiting.severity);
    let ready = format!("{} of {} ready", waiting.ready, waiting.wanted);
    match waiting.severity {
        Severity::BarePod | Severity::Batch => word,
        _ if waiting.lane() != Lane::Stuck => ready.into(),
        Severity::StalledRollout => word.tone.on(format!("rollout stalled: {ready}")),
        Severity::Down | Severity::Degraded => word.tone.on(format!("{}: {ready}", word.text)),
    }
}

/// `1/4`: how many of their pods are waiting.
pub fn share<'a>(workloads: impl IntoIterator<Item = &'a Waiting>) -> String {
    let (mut waiting, mut size) = (0, 0);
    for own in workloads {
        let all = own.pods.len() + own.uncreated.iter().map(|entry| entry.missing).sum::<usize>();
        waiting += if own.lane() == Lane::Stuck { own.stuck_count() } else { all };
        size += own.size;
    }
    format!("{waiting}/{size}")
}

/// The cause for a column that may be cut. A lack of room says nothing of why, so a change that is to blame comes first.
pub fn gist(matter: &Matter, all: &[Waiting], triggers: &[Trigger], now: Time) -> String {
    let waiting = matter.first(all);
    let runs = (matter.members.len() > 1).then(|| format!("{}: ", count(matter.members.len(), "run")));
    let cause = match waiting.example() {
        Some(diagnosis) => {
            let proven = triggers.iter().filter(|own| own.role == Role::Cause && own.doubt().is_none());
            let change = proven.flat_map(|own| &own.changes).find_map(|own| history::gist(own, &waiting.id));
            change.filter(|_| diagnosis.merely_lacks_room()).into_iter().chain([diagnosis.gist(now)]).join("; ")
        }
        None => super::cause::of_workload(waiting, now),
    };
    runs.unwrap_or_default() + &cause
}
