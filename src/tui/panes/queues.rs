//! The Queues pane: each queue's use of its quota, and below it the selection's holders and who is next.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::{self, Span as Styled};

use super::layout::{cut_top, table_rows};
use super::page::{Content, Page};
use super::pane::{Pane, WORKING};
use crate::addons::queueing::{QuotaUse, System};
use crate::cluster::Cluster;
use crate::config::{Action, PaneSpec};
use crate::model::Text;
use crate::report::{Document, Span, Tone, queues as report};
use crate::runtime::{Memory, Query, Question, View};
use crate::simulation::CancelToken;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, fit_names, panel, shorten, stack};
use crate::views::queues::{self, Line};

pub const PANE: Pane = Pane {
    title: "Queues",
    spec: PaneSpec { name: "queues", key: "8", help: "Batch queues", tables: &[] },
    open: || Box::<QueuesPane>::default(),
};

#[derive(PartialEq)]
struct QueuesQuestion;

impl Question for QueuesQuestion {
    type Answer = Vec<Line>;

    fn answer(&self, view: &View, _: &CancelToken, memory: &mut Memory) -> Option<Self::Answer> {
        let cluster = &view.snapshot.cluster;
        let all = memory.cache(view).queues(cluster, view.snapshot.now());
        (!cluster.coverage.is_loading()).then(|| queues::lines(&all, view.namespace.as_ref()))
    }
}

type QueueId = (System, Text);

/// Positions: of a queue, and of one of its quotas.
#[derive(Clone, Copy)]
struct Row(usize, usize);

#[derive(Default)]
struct QueuesPane {
    lines: Option<Arc<Vec<Line>>>,
    list: List<(QueueId, usize), Row>,
}

fn id(line: &Line) -> QueueId {
    (line.system, line.name.clone())
}

fn quotas(line: &Line) -> &[QuotaUse] {
    line.load.as_ref().map_or(&[], |load| &load.quotas)
}

/// Who is next, for the keys that work alike everywhere.
fn first_in(line: &Line) -> Option<Subject> {
    let group = line.waiting.first()?;
    Some(Subject::Workload(group.job.clone(), group.unplaced.first().map(|pod| pod.key.clone())))
}

fn bar(state: &State, quota: &QuotaUse, width: usize) -> text::Line<'static> {
    let style = |cell| match cell {
        '█' => state.theme.used,
        '▓' => state.theme.warn,
        _ => state.theme.border,
    };
    report::bar(quota, width).chars().map(|cell| Styled::styled(cell.to_string(), style(cell))).collect()
}

fn cells(state: &State, line: &Line, index: usize, bar_width: usize) -> Vec<text::Line<'static>> {
    let [name, waiting] = match (line.waiting.len(), line.stuck_count()) {
        _ if index > 0 => Default::default(),
        (0, _) => [report::title(line).swap_remove(0), Tone::Dim.on("-")],
        (all, 0) => [report::title(line).swap_remove(0), all.to_string().into()],
        (all, _) => [report::title(line).swap_remove(0), Tone::Bad.on(format!("✗ {all}"))],
    };
    let mut cells = vec![state.line(name), state.line(waiting)];
    if let Some(quota) = quotas(line).get(index) {
        let resource = quota.resource.name().rsplit('/').next().unwrap_or_default();
        cells.push(state.line(quota.flavor.iter().map(Text::as_str).chain([resource]).join(": ")));
        cells.push(bar(state, quota, bar_width));
        cells.extend(report::amounts(quota).map(|amount| state.line(amount)));
    }
    cells
}

/// So that a long name leaves room for what is said of the job.
fn with_short_jobs(mut table: crate::report::Table, room: usize) -> crate::report::Table {
    const JOB: usize = 1;

    let names = table.rows.iter().map(|row| (row[JOB].text.clone().into(), String::new())).collect();
    for (row, name) in table.rows.iter_mut().zip(fit_names(names, room)) {
        row[JOB].text = name.to_string();
    }
    table
}

impl QueuesPane {
    fn selected(&self) -> Option<&Line> {
        self.lines.as_ref()?.get(self.list.selected()?.0)
    }
}

impl Screen for QueuesPane {
    fn queries(&self, _: &State) -> Vec<Query> {
        vec![Query::new(QueuesQuestion)]
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        self.lines = state.answers.to(&QueuesQuestion);
        let found = search.filter(self.lines.iter().flat_map(|all| all.iter().enumerate()), |(_, line)| {
            let mut jobs = line.waiting.iter().map(|group| &group.job).chain(line.holders().map(|holder| &holder.job));
            Searchable::new(&line.name, None).and(jobs.join(" "))
        });
        let rows = found.into_iter().flat_map(|(position, line)| {
            (0..quotas(line).len().max(1)).map(move |index| ((id(line), index), Row(position, index)))
        });
        self.list.set(rows);
    }

    fn act(&mut self, action: Action, state: &State) -> Reply {
        match (action, &self.lines) {
            (Action::Open, _) => Reply::open(self.selected().map(|line| Page::new(WholeQueue(id(line))))),
            (Action::Copy, Some(lines)) => Reply::Copy(
                "the queues as Markdown",
                report::document(&state.view.snapshot, lines, false).to_markdown(),
            ),
            _ => Reply::done_if(self.list.act(action)),
        }
    }

    fn click(&mut self, position: Position) -> bool {
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let [top, bottom] = cut_top(area, self.list.len().max(1) + 1, 50);
        let lines = self.lines.clone().unwrap_or_default();
        let frame_box = panel(state, [Tone::Strong.on(report::tally(&lines))]).footnote(Tone::Dim.on(report::LEGEND));
        let inner = frame_box.focused().corner(self.list.progress(table_rows(top))).draw(frame, top);
        let is_narrow = area.width < 100;
        let columns = vec![
            Column::name("QUEUE").up_to(25),
            Column::right("", if is_narrow { "WAIT" } else { "WAITING" }),
            Column::left("", "RESOURCE").up_to(25),
            Column::left("", ""),
            Column::right("", "USED"),
            Column::right("", if is_narrow { "NOM" } else { "NOMINAL" }),
            Column::right("", if is_narrow { "BORR" } else { "BORROWED" }),
            Column::right("", "MAX").if_spare(2),
        ];
        let bar_width = usize::from(area.width / if is_narrow { 8 } else { 6 });
        let table = Table::new(state, search, columns).when_empty(if self.lines.is_some() { "None." } else { WORKING });
        table.draw(frame, inner, &mut self.list, |Row(line, index)| cells(state, &lines[*line], *index, bar_width));

        let mut inner = panel(state, self.selected().into_iter().flat_map(report::title)).draw(frame, bottom);
        let Some(line) = self.selected() else { return };
        // Two headers, a gap, and a line under each table for the rest.
        let room = usize::from(inner.height).saturating_sub(5).max(2);
        let for_holders = line.holders().len().min((room / 2).max(room.saturating_sub(line.waiting.len())));
        let mut page = Document::default();
        for table in
            [report::holders(line, for_holders, state.now()), report::next_up(line, room - for_holders, state.now())]
        {
            page.table(with_short_jobs(table, usize::from(inner.width / 3)));
        }
        // Unwrapped, so that each job has one line.
        let lines = document(state, &page, u16::MAX).into_iter().map(|own| shorten(own, inner.width.into(), false));
        let lines = lines.collect();
        stack(frame, &mut inner, lines);
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let fixes = self.subject().map(|_| (Action::Fixes, "fixes for the next"));
        [(Action::Open, "whole queue")].into_iter().chain(fixes).chain([(Action::Copy, "copy")]).collect()
    }

    fn subject(&self) -> Option<Subject> {
        first_in(self.selected()?)
    }

    fn show_only(&mut self, subject: &Subject, cluster: &Cluster) -> Option<Search> {
        subject.workload(cluster).and(subject.search(cluster))
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}

struct WholeQueue(QueueId);

impl Content for WholeQueue {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        const MAX_ROWS: usize = 500;

        let lines = state.answers.to(&QueuesQuestion).unwrap_or_default();
        match lines.iter().find(|line| id(line) == self.0) {
            Some(line) => (report::title(line), report::line_in_full(line, MAX_ROWS, state.now())),
            None => (vec![Tone::Strong.on(self.0.1.as_str()), "no longer in sight".into()], Document::default()),
        }
    }

    fn queries(&self, _: &State) -> Vec<Query> {
        vec![Query::new(QueuesQuestion)]
    }
}
