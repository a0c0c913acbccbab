//! The Timeline pane: changes and waits on one axis, the newest first.

use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_bottom, table_rows};
use super::listing::{Arrangement, Listing};
use super::pane::{Pane, WORKING};
use super::pod::PodScreen;
use crate::cluster::Cluster;
use crate::config::{Action, PaneSpec};
use crate::history::{Change, What};
use crate::model::{Key, Time};
use crate::report::timeline::{self, EntryText};
use crate::report::{Document, Span, Tone};
use crate::runtime::{Memory, Pace, Query, Question, View};
use crate::simulation::CancelToken;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, stack};
use crate::views::overview;
use crate::views::timeline::{Entry, Filter, Timeline};
use crate::words::age;

pub const PANE: Pane = Pane {
    title: "Timeline",
    spec: PaneSpec { name: "timeline", key: "7", help: "Changes and waits", tables: &[] },
    open: || Box::<TimelinePane>::default(),
};

const SPANS: [(Option<TimeDelta>, &str); 3] = [
    (Some(TimeDelta::hours(1)), "the last hour"),
    (Some(TimeDelta::days(1)), "the last day"),
    (None, "all that is known"),
];

/// The axis gives way to this much of the words.
const MIN_DETAIL_WIDTH: usize = 30;

/// With how far it looks back.
#[derive(PartialEq)]
struct TimelineQuestion(Option<TimeDelta>);

struct Shown {
    timeline: Timeline,
    blind_spots: Vec<String>,
    now: Time,
}

impl Question for TimelineQuestion {
    type Answer = Shown;

    const PACE: Pace = Pace::Slow;

    fn answer(&self, view: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let (cluster, namespace, now) = (&view.snapshot.cluster, view.namespace.as_ref(), view.snapshot.now());
        if cluster.coverage.is_loading() {
            return None;
        }
        let filter = Filter { since: self.0.map(|span| now - span), namespace, target: None };
        Timeline::of(
            cluster,
            &view.profiles,
            &overview::waiting(cluster, &view.profiles, namespace, now),
            &filter,
            token,
        )
        .ok()
        .map(|timeline| Shown { blind_spots: timeline::blind_spots(cluster, &timeline), timeline, now })
    }
}

/// The newest first.
#[derive(Clone, PartialEq)]
struct TimelineOrder(Search);

impl Arrangement for TimelineOrder {
    type Source = Shown;
    type Rows = Vec<((Option<Time>, Key), usize)>;

    fn size(Shown { timeline, .. }: &Shown) -> usize {
        let size = |entry: &Entry| match entry {
            Entry::Changes(changes, victims) => changes.len() + victims.len(),
            Entry::Waits(waits) => waits.len(),
        };
        timeline.entries.iter().map(size).sum()
    }

    fn arrange(&self, Shown { timeline, now, .. }: &Shown) -> Self::Rows {
        let found = self.0.filter(timeline.entries.iter().enumerate().rev(), |(_, entry)| {
            let text = EntryText::new(entry, *now);
            Searchable::new(&text.detail, None).and(format!("{} {}", text.sort.text, all_names(entry)))
        });
        found.into_iter().map(|(index, entry)| ((entry.start(), key_of(entry).unwrap_or_default()), index)).collect()
    }
}

#[derive(Default)]
struct TimelinePane {
    listing: Listing<TimelineOrder>,
    /// A position in [`SPANS`].
    span: usize,
    shown: Option<Arc<Shown>>,
    list: List<(Option<Time>, Key), usize>,
}

fn key_of(entry: &Entry) -> Option<Key> {
    match entry {
        Entry::Changes(changes, _) => changes.first().map(|change| change.object.key()),
        Entry::Waits(waits) => waits.first().map(|wait| wait.pod.clone()),
    }
}

/// With those that its text leaves out.
fn all_names(entry: &Entry) -> String {
    let Entry::Changes(changes, victims) = entry else { return String::new() };
    let name = |change: &Change| format!("{} {}", change.object.name, change.object.as_workload());
    changes.iter().map(name).chain(victims.iter().map(ToString::to_string)).join(" ")
}

/// A mark for a change or a bar for a wait, where it lies between `start` and now.
fn axis(entry: &Entry, tone: Tone, [start, now]: [Time; 2], width: usize) -> Span {
    let cells = i64::try_from(width).unwrap_or(1);
    let cell =
        |time: Time| ((time - start).num_seconds() * cells / (now - start).num_seconds().max(1)).clamp(0, cells - 1);
    let Some(first) = entry.start().map(cell) else { return Span::default() };
    let (last, mark) = match entry {
        Entry::Changes(..) => (first, '◆'),
        Entry::Waits(waits) => (waits.iter().map(|wait| cell(wait.until.unwrap_or(now))).max().unwrap_or(first), '█'),
    };
    tone.on((0..cells).map(|own| if (first..=last).contains(&own) { mark } else { '·' }).collect::<String>())
}

impl TimelinePane {
    fn question(&self) -> TimelineQuestion {
        TimelineQuestion(SPANS[self.span].0)
    }

    fn timeline(&self) -> Option<&Timeline> {
        self.shown.as_ref().map(|own| &own.timeline)
    }

    fn selected(&self) -> Option<&Entry> {
        self.timeline()?.entries.get(*self.list.selected()?)
    }
}

impl Screen for TimelinePane {
    fn queries(&self, _: &State) -> Vec<Query> {
        [Query::new(self.question())].into_iter().chain(self.listing.query()).collect()
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        let order = TimelineOrder(search.clone());
        let (shown, rows) = self.listing.update(state, state.answers.to(&self.question()), order).unzip();
        self.shown = shown;
        self.list.share(rows.unwrap_or_default());
    }

    fn act(&mut self, action: Action, state: &State) -> Reply {
        match (action, self.subject()) {
            (Action::View, _) => self.span = (self.span + 1) % SPANS.len(),
            (Action::Copy, _) if let Some(own) = self.timeline() => {
                return Reply::Copy(
                    "the timeline as Markdown",
                    timeline::document(&state.view.snapshot, own).to_markdown(),
                );
            }
            (Action::Open, Some(Subject::Pod(key))) => return Reply::open(Some(PodScreen::new(key))),
            (Action::Open, Some(Subject::Node(name))) => return Reply::OpenNode(name),
            _ => return Reply::done_if(self.list.act(action)),
        }
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let now = state.now();
        let mut page = Document::default();
        if let Some(entry) = self.selected() {
            page.paragraph(EntryText::new(entry, now).detail + ".");
        }
        let unknown = self.shown.iter().flat_map(|own| &own.blind_spots);
        unknown.for_each(|sentence| page.paragraph(Tone::Dim.on(sentence)));
        let [top, bottom] = cut_bottom(area, if area.width < 120 { 4 } else { 5 }, 30);

        let title = [Tone::Strong.on("Timeline"), SPANS[self.span].1.into()];
        let inner = panel(state, title).focused().corner(self.list.progress(table_rows(top))).draw(frame, top);
        let entries = self.shown.as_ref().map_or(&[][..], |own| &own.timeline.entries);
        let start = entries.iter().find_map(Entry::start).max(self.timeline().and_then(|own| own.since)).unwrap_or(now);
        let width = usize::from(area.width / 8);
        let columns = vec![
            Column::left("", "UTC"),
            Column::left("", format!("-{:<1$}now", age(Some(start), now), width.saturating_sub(4)))
                .if_spare(MIN_DETAIL_WIDTH),
            Column::left("", "WHAT"),
            Column::namespace(),
            Column::name("OF").up_to(28),
            Column::rest("", "DETAIL"),
        ];
        let empty = if self.shown.is_some() { "Nothing is known to have changed or waited." } else { WORKING };
        Table::new(state, search, columns).tight(area.width < 120).when_empty(empty).draw(
            frame,
            inner,
            &mut self.list,
            |index| {
                let entry = &entries[*index];
                let EntryText { time, sort, .. } = EntryText::new(entry, now);
                let [namespace, name, what] = timeline::columns(entry, now);
                [
                    time.into(),
                    axis(entry, sort.tone, [start, now], width),
                    sort,
                    Tone::Dim.on(namespace),
                    name.into(),
                    what.into(),
                ]
                .map(|own: Span| state.line(own))
                .into()
            },
        );
        let mut inner = panel(state, []).draw(frame, bottom);
        let lines = document(state, &page, inner.width);
        stack(frame, &mut inner, lines);
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let open =
            self.subject().filter(|own| !matches!(own, Subject::Workload(..))).map(|_| (Action::Open, "details"));
        open.into_iter().chain([(Action::View, "further back"), (Action::Copy, "copy as Markdown")]).collect()
    }

    fn subject(&self) -> Option<Subject> {
        match self.selected()? {
            Entry::Changes(changes, _) => changes.first().and_then(|own| match own.what {
                What::Node(_) => Some(Subject::Node(own.object.name.clone())),
                What::Policy { .. } | What::Released(_) => None,
                _ => Some(Subject::Workload(own.object.as_workload(), None)),
            }),
            entry @ Entry::Waits(_) => key_of(entry).map(Subject::Pod),
        }
    }

    fn show_only(&mut self, subject: &Subject, cluster: &Cluster) -> Option<Search> {
        subject.search(cluster).filter(|_| !matches!(subject, Subject::Zone(..)))
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}
