//! The Risks pane: what runs now, and would be stuck after a restart, a rollout, a drain or the loss of a zone.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_bottom, table_rows};
use super::pane::Pane;
use super::rows::{SortOrder, fold_mark, unfolds};
use crate::cluster::Cluster;
use crate::config::{Action, PaneSpec};
use crate::model::OrderBy;
use crate::report::plans::risks::{self as report, RiskText, caveat, reliance};
use crate::report::{Document, Span, Tone};
use crate::runtime::Query;
use crate::runtime::questions::RisksQuestion;
use crate::simulation::can_simulate;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, stack};
use crate::views::risks::{self, Alike, Risk, Risks, Threat};
use crate::words::{self, count};

pub const PANE: Pane = Pane {
    title: "Risks",
    spec: PaneSpec { name: "risks", key: "6", help: "Risks ahead", tables: &[] },
    open: || Box::<RisksPane>::default(),
};

const MAX_AFFECTED: usize = 12;

#[derive(Clone, Copy)]
enum Sort {
    Urgency,
    Reach,
    Name,
}

const SORTS: [(Sort, &str); 3] = [(Sort::Urgency, "urgency"), (Sort::Reach, "reach"), (Sort::Name, "name")];

/// The kind and the subject of a risk, and whether the row stands for those like it too.
type RowId = (&'static str, String, bool);

/// Positions: of a group of like risks, and of one risk among all unless it is the group's own row.
#[derive(Clone, Copy)]
struct Row(usize, Option<usize>);

#[derive(Default)]
struct RisksPane {
    risks: Option<Arc<Risks>>,
    /// In the order of the risks, worded once for each answer.
    texts: Vec<RiskText>,
    groups: Vec<Alike>,
    list: List<RowId, Row>,
    unfolded: BTreeSet<RowId>,
    order: SortOrder,
}

impl RisksPane {
    fn selected(&self) -> Option<(&Risk, &RiskText)> {
        let Row(group, risk) = *self.list.selected()?;
        let index = risk.unwrap_or(self.groups[group].members[0]);
        self.risks.as_ref()?.risks.get(index).zip(self.texts.get(index))
    }

    fn id(&self, Row(group, risk): Row) -> RowId {
        // The worst of a group changes too easily to know it by.
        let index = risk.or_else(|| self.groups[group].members.iter().copied().min()).unwrap_or_default();
        (self.texts[index].kind, self.texts[index].subject.clone(), risk.is_none())
    }

    fn rows(&self, search: &Search) -> Vec<Row> {
        let mut groups = self.groups.iter().enumerate().collect_vec();
        let worst = |alike: &Alike| &self.texts[alike.members[0]];
        match self.order.of(&SORTS) {
            Sort::Urgency => {}
            Sort::Reach => groups.order_by(|(_, alike)| std::cmp::Reverse(worst(alike).affected.len())),
            Sort::Name => groups.order_by(|(_, alike)| &worst(alike).subject),
        }
        let rows = groups.into_iter().flat_map(|(group, alike)| {
            let folded = Some(Row(group, None)).filter(|_| alike.members.len() > 1 && search.is_empty());
            let is_open = folded.is_none_or(|row| self.unfolded.contains(&self.id(row)));
            folded
                .into_iter()
                .chain(alike.members.iter().filter(move |_| is_open).map(move |risk| Row(group, Some(*risk))))
        });
        search.filter(rows, |Row(group, risk)| {
            let text = &self.texts[risk.unwrap_or_default()];
            let harm = report::harm_word(self.groups[*group].harm).text;
            Searchable::new(&text.subject, None).and(format!(
                "{harm} {} {} {}",
                text.kind,
                text.summary,
                text.affected.join(" ")
            ))
        })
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
        let alike = &self.groups[group];
        let index = risk.unwrap_or(alike.members[0]);
        let text = &self.texts[index];
        let mark = match risk {
            None => fold_mark(self.unfolded.contains(&self.id(row))),
            Some(_) if alike.members.len() > 1 && search.is_empty() => "└",
            Some(_) => "",
        };
        let workload = self.risks.as_ref().and_then(|found| found.risks[index].threat.workload());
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
        vec![Query::new(RisksQuestion)]
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        let latest = state.answers.to(&RisksQuestion);
        if self.risks.as_ref().map(Arc::as_ptr) != latest.as_ref().map(Arc::as_ptr) {
            self.risks = latest;
            self.texts =
                self.risks.iter().flat_map(|found| &found.risks).map(|risk| RiskText::new(risk, state.now())).collect();
            self.groups = self.risks.iter().flat_map(|found| risks::alike(&found.risks, state.cluster())).collect();
        }
        let rows = self.rows(search).into_iter().map(|row| (self.id(row), row)).collect_vec();
        self.list.set(rows);
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        if let Some(&Row(group, risk)) = self.list.selected() {
            let id = self.id(Row(group, None));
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
            Tone::Strong.on(if self.risks.is_some() { count(self.texts.len(), "risk") } else { "Risks".to_owned() }),
            self.order.title(&SORTS),
        ];
        let risks = self.risks.as_deref();
        let footnote =
            risks.and_then(caveat).map(|text| Tone::Warn.on(text)).or_else(|| Some(Tone::Dim.on(reliance(risks?)?)));
        let inner = panel(state, title)
            .focused()
            .footnote(footnote.unwrap_or_default())
            .corner(self.list.progress(table_rows(top)))
            .draw(frame, top);
        let empty = match &self.risks {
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

        let Some((_, text)) = self.selected() else { return };
        let mut page = Document::default();
        page.paragraph(text.summary.as_str());
        if text.affected.len() > 1 {
            page.labelled(Tone::Dim.on("Affects"), words::some(&text.affected, MAX_AFFECTED));
        }
        page.labelled(Tone::Dim.on("What-if"), Tone::Accent.on(text.steps.join("; ")));
        let worst_of = self.list.selected().filter(|row| row.1.is_none()).map(|row| self.groups[row.0].members.len());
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
