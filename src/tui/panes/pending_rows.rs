//! The rows of the Pending pane: headings, matters, and what those unfold to.

use std::collections::BTreeSet;

use itertools::Itertools;
use ratatui::text::Line;

use super::rows::fold_mark;
use crate::diagnosis::Diagnosis;
use crate::model::{Key, Time, WorkloadId};
use crate::report::{Span, Tone, summary};
use crate::tui::state::State;
use crate::tui::widgets::Column;
use crate::views::overview::Waiting;
use crate::views::triage::Matter;
use crate::views::urgency::{Lane, Severity};
use crate::words::{age, count};

/// From this width on, the severity is a word as well as a mark.
const WIDE: u16 = 120;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowId {
    Heading(String),
    Matter(WorkloadId, Lane),
    Pod(Key),
}

#[derive(Clone)]
pub enum Kind {
    /// With how many rows are under it.
    Heading(String, usize),
    Matter,
    /// One run under its CronJob.
    Run,
    /// By its position among the workload's.
    Pod(usize),
}

#[derive(Clone)]
pub struct Row {
    pub kind: Kind,
    /// For a heading, the first under it.
    pub matter: Matter,
    /// The row that it folds into.
    pub parent: Option<RowId>,
}

/// A pod that has its node and nothing wrong with it has left the queue, which is all that this pane is about.
pub fn is_listed(diagnosis: &Diagnosis) -> bool {
    diagnosis.stuck || diagnosis.pod.node.is_none()
}

/// Builds the rows. Headings start open and the others closed; `toggled` are those that the user has turned round.
pub struct Rows<'a> {
    pub all: &'a [Waiting],
    pub toggled: &'a BTreeSet<RowId>,
}

impl Rows<'_> {
    pub fn is_open(&self, id: &RowId) -> bool {
        matches!(id, RowId::Heading(_)) != self.toggled.contains(id)
    }

    /// What is stuck comes first, and with a time for the words, under its root causes.
    pub fn of(&self, matters: Vec<Matter>, by_cause: Option<Time>) -> Vec<(RowId, Row)> {
        let mut lanes = matters.into_iter().into_group_map_by(|matter| matter.first(self.all).lane());
        let stuck = lanes.remove(&Lane::Stuck).unwrap_or_default();
        let mut rows = Vec::new();
        if let Some(now) = by_cause {
            for (title, matters) in self.by_cause(stuck, now) {
                self.section(title, &matters, &mut rows);
            }
        } else {
            for matter in &stuck {
                self.matter(matter, None, &mut rows);
            }
        }
        for lane in [Lane::OnItsWay, Lane::WaitsItsTurn] {
            self.section(summary::lane_title(lane).to_owned(), &lanes.remove(&lane).unwrap_or_default(), &mut rows);
        }
        rows
    }

    fn by_cause(&self, matters: Vec<Matter>, now: Time) -> Vec<(String, Vec<Matter>)> {
        let causes = matters.iter().map(|own| own.first(self.all).root_summary(now).unwrap_or_default()).collect_vec();
        let counts = causes.iter().counts();
        let shared = |cause| Some(cause).filter(|cause| counts[cause] > 1);
        let mut groups = causes.iter().map(shared).zip(matters).into_group_map();
        let titles = causes.iter().filter_map(shared).unique().map(Some).chain([None]);
        let title = |cause: Option<&String>| cause.map_or("Each with a cause of its own", String::as_str).to_owned();
        titles.map(|cause| (title(cause), groups.remove(&cause).unwrap_or_default())).collect()
    }

    fn section(&self, title: String, matters: &[Matter], rows: &mut Vec<(RowId, Row)>) {
        let Some(first) = matters.first().cloned() else { return };
        let id = RowId::Heading(title.clone());
        rows.push((id.clone(), Row { kind: Kind::Heading(title, matters.len()), matter: first, parent: None }));
        if self.is_open(&id) {
            for matter in matters {
                self.matter(matter, Some(id.clone()), rows);
            }
        }
    }

    fn matter(&self, matter: &Matter, parent: Option<RowId>, rows: &mut Vec<(RowId, Row)>) {
        let first = matter.first(self.all);
        let id = RowId::Matter(matter.id.clone(), first.lane());
        rows.push((id.clone(), Row { kind: Kind::Matter, matter: matter.clone(), parent }));
        if !self.is_open(&id) {
            return;
        }
        let child = |kind, matter| Row { kind, matter, parent: Some(id.clone()) };
        if matter.members.len() > 1 {
            for (index, run) in matter.members.iter().zip(matter.each(self.all)) {
                let row = child(Kind::Run, Matter { id: run.id.clone(), members: vec![*index] });
                rows.push((RowId::Matter(run.id.clone(), run.lane()), row));
            }
        } else {
            let pods = first.pods.iter().enumerate().filter(|(_, diagnosis)| is_listed(diagnosis));
            rows.extend(
                pods.map(|(index, own)| (RowId::Pod(own.pod.key.clone()), child(Kind::Pod(index), matter.clone()))),
            );
        }
    }

    /// One for each of [`columns`], or for a heading a single one.
    pub fn cells(&self, row: &Row, state: &State) -> Vec<Line<'static>> {
        let (matter, now) = (&row.matter, state.now());
        let first = matter.first(self.all);
        let cells: [Span; 7] = match &row.kind {
            Kind::Heading(title, rows) => {
                let mark = fold_mark(self.is_open(&RowId::Heading(title.clone())));
                return vec![state.line(Tone::Strong.on(format!("{mark} {title} ({rows})")))];
            }
            Kind::Pod(index) => {
                let diagnosis = &first.pods[*index];
                let (name, since) = (diagnosis.pod.name().to_string(), age(diagnosis.pod.created, now));
                ["└".into(), String::new(), name, String::new(), since, String::new(), diagnosis.gist(now)]
                    .map(|text| Tone::Dim.on(text))
            }
            Kind::Matter | Kind::Run => {
                let is_stuck = first.lane() == Lane::Stuck;
                let tone = if is_stuck { Tone::Plain } else { Tone::Dim };
                let is_uncertain =
                    first.pods.first().is_some_and(|own| own.fit_result.is_some() && !own.caveats.is_empty());
                let cause = summary::gist(matter, self.all, &state.triggers(&first.id).unwrap_or_default(), now);
                [
                    match row.kind {
                        Kind::Run => Tone::Dim.on("└"),
                        _ if is_stuck => severity_mark(first.severity),
                        _ => Span::default(),
                    },
                    Tone::Dim.on(matter.id.key.namespace.as_str()),
                    tone.on(matter.id.local_name()),
                    tone.on(summary::share(matter.each(self.all))),
                    tone.on(age(matter.since(self.all), now)),
                    if is_stuck { summary::severity_word(first.severity) } else { Span::default() },
                    tone.on(if is_uncertain { format!("? {cause}") } else { cause }),
                ]
            }
        };
        cells.map(|cell| state.line(cell)).into()
    }

    /// What it unfolds to, if that is more than itself.
    pub fn children(&self, row: &Row) -> Option<&'static str> {
        let has_pods = || row.matter.first(self.all).pods.iter().filter(|own| is_listed(own)).nth(1).is_some();
        match row.kind {
            Kind::Heading(..) => Some("rows"),
            Kind::Matter if row.matter.members.len() > 1 => Some("runs"),
            Kind::Matter if has_pods() => Some("pods"),
            _ => None,
        }
    }
}

pub fn columns(width: u16) -> Vec<Column> {
    vec![
        Column::left("", ""),
        Column::namespace(),
        Column::name("WORKLOAD").up_to(if width < WIDE { 30 } else { 33 }),
        // As PODS, "1/24" would read as kubectl's count of those that are ready.
        Column::right("pods", "PEND"),
        Column::right("waiting", if width < WIDE { "AGE" } else { "WAITING" }),
        Column::left("state", "STATE").if_spare(if width < WIDE { usize::from(WIDE) } else { 0 }),
        Column::rest("cause", "CAUSE"),
    ]
}

fn severity_mark(severity: Severity) -> Span {
    summary::severity_word(severity).tone.on(match severity {
        Severity::Down => "✗",
        Severity::Degraded => "!",
        Severity::StalledRollout => "~",
        Severity::BarePod => "○",
        Severity::Batch => "·",
    })
}

/// `! 4 degraded  · 5 batch`, which is the legend of the marks too.
pub fn census(all: &[Waiting], matters: &[Matter]) -> Vec<Span> {
    let stuck = matters.iter().map(|matter| matter.first(all)).filter(|own| own.lane() == Lane::Stuck);
    let entry = |(severity, number): (Severity, usize)| {
        let (mark, word) = (severity_mark(severity), summary::severity_word(severity).text);
        let amount = match severity {
            Severity::StalledRollout => count(number, "stalled rollout"),
            Severity::BarePod => count(number, &word),
            _ => format!("{number} {word}"),
        };
        mark.tone.on(format!("{} {amount}", mark.text))
    };
    stuck.counts_by(|own| own.severity).into_iter().sorted().map(entry).collect()
}
