//! The Nodes pane's view of what workloads ask for and don't use.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_bottom, table_rows};
use super::pane::WORKING;
use crate::config::Action;
use crate::model::Key;
use crate::report::waste::{self as report, By};
use crate::report::{Document, Span, Tone};
use crate::runtime::{Memory, Pace, Query, Question, View};
use crate::simulation::CancelToken;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, stack};
use crate::views::overview;
use crate::views::waste::{Row, Totals, Waste};

/// For a column of suggestions. The selection's is always below the table.
const WIDE_ENOUGH: u16 = 110;

#[derive(PartialEq)]
struct WasteQuestion;

impl Question for WasteQuestion {
    type Answer = Waste;

    const PACE: Pace = Pace::Slow;

    fn answer(&self, view: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let cluster = Some(&view.snapshot.cluster).filter(|own| !own.coverage.is_loading())?;
        Waste::of(cluster, &view.profiles, overview::running(cluster, view.namespace.as_ref()), token).ok()
    }
}

#[derive(Default)]
pub struct WasteScreen {
    waste: Option<Arc<Waste>>,
    by: By,
    list: List<String, usize>,
}

/// The names, the amounts and the suggestion of a row.
fn row(waste: &Waste, by: By, index: usize) -> (Vec<Span>, &Totals, String) {
    match by {
        By::Workload => {
            let own = &waste.workloads[index];
            (
                vec![Tone::Dim.on(own.id.key.namespace.as_str()), own.id.local_name().into()],
                &own.totals,
                report::suggestion(own),
            )
        }
        By::Namespace => {
            let (name, totals) = &waste.namespaces[index];
            (vec![name.as_str().into()], totals, report::total_suggestion(totals))
        }
    }
}

impl WasteScreen {
    fn selected(&self) -> Option<&Row> {
        self.waste.as_ref().filter(|_| self.by == By::Workload)?.workloads.get(*self.list.selected()?)
    }

    fn footing(&self, state: &State, waste: &Waste) -> Document {
        let mut text = Document::default();
        let suggestion = self.list.selected().map(|index| row(waste, self.by, *index).2).filter(|own| !own.is_empty());
        text.labelled(Tone::Good.on("Suggested"), suggestion.unwrap_or_else(|| "no cut".to_owned()));
        if let Some(saving) = &waste.saving {
            text.paragraph(report::saving(state.cluster(), saving));
        }
        text.paragraph(Tone::Dim.on(report::notes(waste).join(" ")));
        text
    }
}

impl Screen for WasteScreen {
    fn queries(&self, _: &State) -> Vec<Query> {
        vec![Query::new(WasteQuestion)]
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        self.waste = state.answers.to(&WasteQuestion);
        let names: Vec<String> = match (&self.waste, self.by) {
            (None, _) => Vec::new(),
            (Some(waste), By::Workload) => waste.workloads.iter().map(|own| own.id.to_string()).collect(),
            (Some(waste), By::Namespace) => waste.namespaces.iter().map(|(name, _)| name.to_string()).collect(),
        };
        self.list.set(search.filter(names.into_iter().zip(0..), |(name, _)| Searchable::new(name, None)));
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        if action != Action::GroupBy {
            return Reply::done_if(self.list.act(action));
        }
        self.by = if self.by == By::Workload { By::Namespace } else { By::Workload };
        self.list = List::default();
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let waste = self.waste.clone().filter(|own| !own.workloads.is_empty());
        let footing =
            waste.as_ref().map(|own| document(state, &self.footing(state, own), area.width.saturating_sub(4)));
        let [top, bottom] =
            cut_bottom(area, footing.as_ref().map_or(0, Vec::len), if footing.is_some() { 40 } else { 0 });
        let title =
            [Tone::Strong.on("Waste")].into_iter().chain(waste.as_ref().map(|own| report::headline(own).into()));
        let inner = panel(state, title).focused().corner(self.list.progress(table_rows(top))).draw(frame, top);
        let (Some(waste), Some(footing)) = (waste, footing) else {
            let text = if self.waste.is_some() {
                "No pod's usage can be seen. It comes from metrics.k8s.io."
            } else {
                WORKING
            };
            return frame.render_widget(state.line(Tone::Dim.on(text)), inner);
        };
        let by = self.by;
        let mut columns = Vec::from_iter((by == By::Workload).then(Column::namespace));
        columns.extend([
            Column::name(if by == By::Workload { "WORKLOAD" } else { "NAMESPACE" }).up_to(36),
            Column::right("", "PODS").if_spare(8),
            Column::right("", "CPU USED/REQ"),
            Column::right("", "IDLE"),
            Column::right("", "MEM USED/REQ"),
            Column::right("", "IDLE"),
        ]);
        columns.extend((area.width >= WIDE_ENOUGH).then(|| Column::rest("", "SUGGESTED")));
        Table::new(state, search, columns).tight(area.width < WIDE_ENOUGH).draw(
            frame,
            inner,
            &mut self.list,
            |index| {
                let (names, totals, suggestion) = row(&waste, by, *index);
                let cells = names.into_iter().chain([totals.pods.to_string().into()]).chain(report::figures(totals));
                cells.chain([suggestion.into()]).map(|cell| state.line(cell)).collect()
            },
        );
        let mut inner = panel(state, []).draw(frame, bottom);
        stack(frame, &mut inner, footing);
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        vec![
            (Action::GroupBy, if self.by == By::Workload { "by namespace" } else { "by workload" }),
            (Action::Simulate, "what-if"),
        ]
    }

    fn subject(&self) -> Option<Subject> {
        self.selected().map(|row| Subject::Workload(row.id.clone(), None))
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }

    fn measured_pods(&self) -> Vec<Key> {
        vec![Key::default()]
    }
}
