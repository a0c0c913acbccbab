//! The Pending pane: what waits, the most urgent first, and below it the selection's labelled lines.

use std::collections::BTreeSet;
use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_top, table_rows};
use super::listing::Listing;
use super::nodes::PANE as NODES;
use super::pane::{Pane, WORKING};
use super::pending_order::{Listed, PendingOrder, SORTS};
use super::pending_rows::{self, Kind, Row, RowId, Rows, is_listed};
use super::pod::PodScreen;
use super::risks::PANE as RISKS;
use super::rows::SortOrder;
use super::{calm, resolved, uncreated};
use crate::cluster::Cluster;
use crate::config::{Action, PaneSpec, TableSpec};
use crate::diagnosis::Diagnosis;
use crate::report::{Tone, summary};
use crate::runtime::Query;
use crate::runtime::questions::{BlameQuestion, Overview};
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::Search;
use crate::tui::state::State;
use crate::tui::widgets::{List, Table, document, panel, stack};
use crate::views::overview::Waiting;
use crate::views::urgency::Lane;

pub const PANE: Pane = Pane {
    title: "Pending",
    spec: PaneSpec {
        name: "pending",
        key: "1",
        help: "Pending pods",
        tables: &[TableSpec { name: "pending", columns: &["pods", "waiting", "state", "cause"] }],
    },
    open: || Box::<PendingPane>::default(),
};

const NOTHING_STUCK: &str = "Nothing is stuck";
/// Leaves the labelled lines eight rows at 80×24.
const LIST_PERCENT: u16 = 53;

#[derive(Default)]
struct PendingPane {
    overview: Option<Arc<Overview>>,
    /// The order is only provisional until the whole cluster is in.
    settled: bool,
    /// Whether the user has moved the selection, which from then on stays with its row.
    touched: bool,
    list: List<RowId, Row>,
    toggled: BTreeSet<RowId>,
    order: SortOrder,
    is_by_cause: bool,
    listing: Listing<PendingOrder>,
    listed: Arc<Listed>,
    preview: Option<PodScreen>,
}

impl PendingPane {
    fn rows(&self) -> Rows<'_> {
        Rows { all: self.overview.as_ref().map_or(&[], |overview| &overview.waiting), toggled: &self.toggled }
    }

    fn selected(&self) -> Option<(&Waiting, Option<&Diagnosis>)> {
        let row = self.list.selected()?;
        let waiting = row.matter.first(self.rows().all);
        let diagnosis = if let Kind::Pod(index) = row.kind { waiting.pods.get(index) } else { waiting.example() };
        Some((waiting, diagnosis.filter(|diagnosis| is_listed(diagnosis))))
    }

    fn follow_selection(&mut self, state: &State) {
        let diagnosis = self.selected().and_then(|(_, diagnosis)| diagnosis).cloned();
        let kept = self
            .preview
            .take()
            .filter(|preview| diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.pod.key == *preview.key()));
        self.preview = diagnosis
            .map(|diagnosis| kept.unwrap_or_else(|| PodScreen::new(diagnosis.pod.key.clone())).knowing(diagnosis));
        if let Some(preview) = &mut self.preview {
            preview.refresh(state, &Search::default());
        }
    }

    fn is_calm(&self, state: &State, search: &Search) -> bool {
        self.list.is_empty() && search.is_empty() && self.settled && !state.cluster().coverage.is_loading()
    }

    /// Opens or closes the selection. Where there is nothing to close, the row above it closes.
    fn fold(&mut self, open: bool) {
        let Some((id, row)) = self.list.selected_id().zip(self.list.selected()) else { return };
        let rows = self.rows();
        let id = match &row.parent {
            _ if rows.children(row).is_some() && rows.is_open(id) != open => id.clone(),
            Some(parent) if !open => parent.clone(),
            _ => return,
        };
        self.list.select(&id);
        if !self.toggled.remove(&id) {
            self.toggled.insert(id);
        }
    }

    fn draw_list(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let is_any_stuck = self.rows().all.first().is_some_and(|first| first.lane() == Lane::Stuck);
        let title = match (is_any_stuck, self.settled) {
            (true, _) => Tone::Strong.on(summary::lane_title(Lane::Stuck)),
            (false, true) => Tone::Good.on(NOTHING_STUCK),
            (false, false) => Tone::Strong.on("Waiting"),
        };
        let grouping = self.is_by_cause.then(|| Tone::Dim.on("under root causes"));
        let inner = panel(state, [title, self.order.title(&SORTS)].into_iter().chain(grouping))
            .focused()
            .footnotes(self.listed.census.clone(), "  ")
            .corner(self.list.progress(table_rows(area)))
            .draw(frame, area);
        let rows = Rows { all: self.overview.as_ref().map_or(&[], |own| &own.waiting), toggled: &self.toggled };
        Table::new(state, search, pending_rows::columns(area.width))
            .configured("pending")
            .tight(area.width < 100)
            .when_empty(if state.cluster().coverage.is_loading() { "None so far." } else { WORKING })
            .draw(frame, inner, &mut self.list, |row| rows.cells(row, state));
    }
}

impl Screen for PendingPane {
    fn queries(&self, state: &State) -> Vec<Query> {
        let mut queries = match (&self.preview, self.selected()) {
            (Some(preview), _) => preview.queries(state),
            (None, Some((waiting, _))) => uncreated::queries(&waiting.id),
            (None, None) if self.is_calm(state, &Search::default()) => calm::queries(),
            (None, None) => Vec::new(),
        };
        let to_blame = &self.listed.to_blame;
        queries.extend((!to_blame.is_empty()).then(|| Query::new(BlameQuestion(to_blame.clone()))));
        queries.extend(self.listing.query());
        queries
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        let order = PendingOrder {
            sort: self.order.of(&SORTS),
            search: search.clone(),
            toggled: self.toggled.clone(),
            is_by_cause: self.is_by_cause,
        };
        let (overview, listed) = self.listing.update(state, state.overview(), order).unzip();
        (self.overview, self.listed) = (overview, listed.unwrap_or_default());
        self.list.share(self.listed.rows.clone());
        if !self.settled && !self.touched {
            self.list.rewind();
        }
        self.settled = self.overview.as_ref().is_some_and(|overview| !overview.is_partial);
        self.follow_selection(state);
    }

    fn act(&mut self, action: Action, state: &State) -> Reply {
        self.touched = true;
        match (action, self.list.selected_id().cloned()) {
            (Action::Open, Some(id @ RowId::Heading(_))) => self.fold(!self.rows().is_open(&id)),
            (Action::Open, _) => {
                return match self.selected() {
                    Some((_, Some(own))) => Reply::open(Some(PodScreen::new(own.pod.key.clone()).knowing(own.clone()))),
                    selected => Reply::open(selected.map(|(waiting, _)| uncreated::screen(waiting.id.clone()))),
                };
            }
            (Action::Right | Action::Left, _) => self.fold(action == Action::Right),
            (Action::Sort, _) => self.order.next(),
            (Action::GroupBy, _) => self.is_by_cause = !self.is_by_cause,
            _ if self.list.act(action) => self.follow_selection(state),
            _ => return Reply::Unhandled,
        }
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        self.touched = true;
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let area = resolved::draw(frame, area, state);
        if self.is_calm(state, search) {
            let mut inner = panel(state, [Tone::Strong.on(NOTHING_STUCK)]).focused().draw(frame, area);
            let lines = document(state, &calm::page(state), inner.width);
            return stack(frame, &mut inner, lines);
        }
        if self.selected().and_then(|(_, diagnosis)| diagnosis).map(|diagnosis| &diagnosis.pod.key)
            != self.preview.as_ref().map(PodScreen::key)
        {
            self.follow_selection(state);
        }
        let [top, bottom] = cut_top(area, self.list.len().max(1) + 1, LIST_PERCENT);
        self.draw_list(frame, top, state, search);

        let title =
            self.selected().map(|(waiting, _)| [Tone::Strong.on(waiting.id.local_name()), summary::health(waiting)]);
        let frame_box = panel(state, title.into_iter().flatten());
        if let Some(preview) = &mut self.preview {
            preview.draw_in(frame, bottom, state, frame_box, None);
        } else if let Some((waiting, _)) = self.selected() {
            uncreated::draw(frame, bottom, state, frame_box, waiting);
        } else {
            frame_box.draw(frame, bottom);
        }
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let Some(row) = self.list.selected() else {
            return vec![(NODES.action(), "nodes"), (RISKS.action(), "risks")];
        };
        let first = [
            (Action::Open, if matches!(row.kind, Kind::Heading(..)) { "fold" } else { "details" }),
            (Action::Fixes, "fixes"),
            (Action::Events, "events"),
            (Action::GoTo, "go to"),
            (Action::Copy, "copy"),
            (Action::GroupBy, if self.is_by_cause { "ungroup" } else { "group" }),
            (Action::Search, "search"),
            (Action::Simulate, "what-if"),
            (Action::Namespace, "namespace"),
        ];
        let unfold = self.rows().children(row).map(|children| (Action::Right, children));
        first.into_iter().chain(unfold).chain([(Action::CopyPart, "copy part"), (Action::Sort, "sort")]).collect()
    }

    fn subject(&self) -> Option<Subject> {
        let (waiting, diagnosis) = self.selected()?;
        let pod = diagnosis.map(|diagnosis| diagnosis.pod.key.clone());
        Some(match (&self.list.selected()?.kind, pod) {
            (Kind::Pod(_), Some(pod)) => Subject::Pod(pod),
            (_, pod) => Subject::Workload(waiting.id.clone(), pod),
        })
    }

    fn show_only(&mut self, subject: &Subject, cluster: &Cluster) -> Option<Search> {
        subject.search(cluster)
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}
