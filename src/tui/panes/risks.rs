//! The Risks pane: what runs now, and would be stuck after a restart, a rollout, a drain or the loss of a zone.

use std::collections::BTreeSet;
use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_bottom, table_rows};
use super::listing::Listing;
use super::pane::Pane;
use super::risks_order::{RisksOrder, Row, RowId, Sort, WordedRisks, WordingQuestion};
use super::rows::{SortOrder, fold_mark, unfolds};
use crate::cluster::Cluster;
use crate::config::{Action, PaneSpec};
use crate::report::plans::risks::{self as report, RiskText, caveat, reliance};
use crate::report::{Document, Span, Tone};
use crate::runtime::questions::RisksQuestion;
use crate::runtime::{Query, Shared};
use crate::simulation::can_simulate;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::Search;
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, stack};
use crate::views::risks::{Risk, Threat};
use crate::words::{self, count};

pub const PANE: Pane = Pane {
    title: "Risks",
    spec: PaneSpec { name: "risks", key: "6", help: "Risks ahead", tables: &[] },
    open: || Box::<RisksPane>::default(),
};

const MAX_AFFECTED: usize = 12;

const SORTS: [(Sort, &str); 3] = [(Sort::Urgency, "urgency"), (Sort::Reach, "reach"), (Sort::Name, "name")];

#[derive(Default)]
struct RisksPane {
    wording: Option<WordingQuestion>,
    /// The latest that are ready, which may be newer than those that are `shown`.
    worded: Option<Arc<WordedRisks>>,
    listing: Listing<RisksOrder>,
    shown: Option<Arc<WordedRisks>>,
    list: List<RowId, Row>,
    unfolded: BTreeSet<RowId>,
    order: SortOrder,
}

impl RisksPane {
    fn selected(&self) -> Option<(&Risk, &RiskText)> {
        let all = self.shown.as_ref()?;
        let index = all.shown_in(*self.list.selected()?);
        all.found.risks.get(index).zip(all.texts.get(index))
    }

    fn act_on_risk(&mut self, action: Action) -> Reply {
        match (action, self.selected()) {
            (Action::Open | Action::Simulate, Some((risk, _))) => Reply::Simulate(risk.steps.clone()),
            (Action::Sort, _) => {
                self.order.next();
                self.list.forget();
                Reply::Done
            }
            _ => Reply::done_if(self.list.act(action)),
        }
    }

    fn cells(&self, row @ Row(group, risk): Row, search: &Search) -> [Span; 6] {
        let Some(all) = &self.shown else { return Default::default() };
        let (alike, index) = (&all.groups[group], all.shown_in(row));
        let text = &all.texts[index];
        let mark = match risk {
            None => fold_mark(self.unfolded.contains(&all.id(row))),
            Some(_) if alike.members.len() > 1 && search.is_empty() => "└",
            Some(_) => "",
        };
        let workload = all.found.risks[index].threat.workload();
        let (namespace, name) = match (risk, workload) {
            (None, _) => (String::new(), report::group_name(alike, text)),
            (_, Some(id)) => (id.key.namespace.to_string(), id.local_name()),
            (_, None) => (String::new(), text.subject.clone()),
        };
        let harm = report::harm_word(alike.harm);
        [Tone::Dim.on(mark), harm, text.kind.into(), Tone::Dim.on(namespace), name.into(), text.gist.as_str().into()]
    }
}

impl Screen for RisksPane {
    fn queries(&self, _: &State) -> Vec<Query> {
        let later = self.wording.clone().map(Query::new).into_iter().chain(self.listing.query());
        [Query::new(RisksQuestion)].into_iter().chain(later).collect()
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        self.wording = state.answers.to(&RisksQuestion).map(|found| WordingQuestion(Shared(found)));
        self.worded = self.wording.as_ref().and_then(|asked| state.answers.to(asked).or(self.worded.take()));
        let order = RisksOrder { sort: self.order.of(&SORTS), search: search.clone(), unfolded: self.unfolded.clone() };
        let (shown, rows) = self.listing.update(state, self.worded.clone(), order).unzip();
        self.shown = shown;
        self.list.share(rows.unwrap_or_default());
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        if let Some((all, &Row(group, risk))) = self.shown.as_ref().zip(self.list.selected()) {
            let id = all.id(Row(group, None));
            match unfolds(action, self.unfolded.contains(&id)).filter(|_| risk.is_none() || action != Action::Open) {
                Some(true) => drop(self.unfolded.insert(id)),
                Some(false) => {
                    self.unfolded.remove(&id);
                    self.list.select(&id);
                }
                None => return self.act_on_risk(action),
            }
            return Reply::Done;
        }
        self.act_on_risk(action)
    }

    fn click(&mut self, position: Position) -> bool {
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let [top, bottom] = cut_bottom(area, 6, if self.list.is_empty() { 0 } else { 40 });
        let title = [
            Tone::Strong
                .on(self.shown.as_ref().map_or_else(|| "Risks".to_owned(), |all| count(all.texts.len(), "risk"))),
            self.order.title(&SORTS),
        ];
        let risks = self.shown.as_ref().map(|all| &*all.found);
        let footnote =
            risks.and_then(caveat).map(|text| Tone::Warn.on(text)).or_else(|| Some(Tone::Dim.on(reliance(risks?)?)));
        let inner = panel(state, title)
            .focused()
            .footnote(footnote.unwrap_or_default())
            .corner(self.list.progress(table_rows(top)))
            .draw(frame, top);
        let empty = match risks {
            _ if !can_simulate(state.cluster()) => "Finding risks needs the whole cluster, with its nodes.",
            None => "Simulating restarts, rollouts, drains and the loss of each zone…",
            Some(_) => "✓ No restart, rollout, drain or loss of a zone would leave a pod stuck.",
        };
        let columns = vec![
            Column::left("", ""),
            Column::left("", "HARM"),
            Column::left("", "ON"),
            Column::namespace(),
            Column::name("OF").up_to(26),
            Column::rest("", "WHAT HAPPENS"),
        ];
        let mut list = std::mem::take(&mut self.list);
        let table = Table::new(state, search, columns).tight(area.width < 100).when_empty(empty);
        table.draw(frame, inner, &mut list, |row| self.cells(*row, search).map(|cell| state.line(cell)).into());
        self.list = list;

        let Some((all, (_, text))) = self.shown.as_ref().zip(self.selected()) else { return };
        let mut page = Document::default();
        page.paragraph(text.summary.as_str());
        if text.affected.len() > 1 {
            page.labelled(Tone::Dim.on("Affects"), words::some(&text.affected, MAX_AFFECTED));
        }
        page.labelled(Tone::Dim.on("What-if"), Tone::Accent.on(text.steps.join("; ")));
        let worst_of = self.list.selected().filter(|row| row.1.is_none()).map(|row| all.groups[row.0].members.len());
        let title = [Tone::Strong.on(&text.subject), text.kind.into()];
        let mut inner = panel(state, title.into_iter().chain(worst_of.map(|all| format!("the worst of {all}").into())))
            .draw(frame, bottom);
        let lines = document(state, &page, inner.width);
        stack(frame, &mut inner, lines);
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        match self.list.selected() {
            Some(Row(_, None)) => vec![(Action::Open, "unfold"), (Action::Simulate, "what-if"), (Action::Sort, "sort")],
            _ => vec![(Action::Open, "open in what-if"), (Action::GoTo, "go to"), (Action::Sort, "sort")],
        }
    }

    fn subject(&self) -> Option<Subject> {
        match &self.selected()?.0.threat {
            Threat::Restart { workload, pod, .. } => Some(Subject::Workload(workload.clone(), Some(pod.clone()))),
            Threat::Drain { node, .. } => Some(Subject::Node(node.clone())),
            threat => threat.workload().map(|id| Subject::Workload(id.clone(), None)),
        }
    }

    fn show_only(&mut self, subject: &Subject, cluster: &Cluster) -> Option<Search> {
        subject.search(cluster)
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}
