//! The Risks pane: what runs now, and would be stuck after a restart, a rollout, a drain or the loss of a zone.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_bottom, table_rows};
use super::pane::Pane;
use super::rows::SortOrder;
use crate::config::{Action, PaneSpec};
use crate::model::OrderBy;
use crate::report::plans::risks::{RiskText, caveat, reliance};
use crate::report::{Document, Tone};
use crate::runtime::Query;
use crate::runtime::questions::RisksQuestion;
use crate::simulation::can_simulate;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, stack};
use crate::views::risks::{Risk, Risks, Threat};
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

#[derive(Default)]
struct RisksPane {
    risks: Option<Arc<Risks>>,
    /// In the order of the risks, worded once for each answer.
    texts: Vec<RiskText>,
    list: List<(&'static str, String), usize>,
    order: SortOrder,
}

impl RisksPane {
    fn selected(&self) -> Option<(&Risk, &RiskText)> {
        let index = *self.list.selected()?;
        self.risks.as_ref()?.risks.get(index).zip(self.texts.get(index))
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
        }
        let mut all = self.texts.iter().enumerate().collect_vec();
        match self.order.of(&SORTS) {
            Sort::Urgency => {}
            Sort::Reach => all.order_by(|(_, text)| std::cmp::Reverse(text.affected.len())),
            Sort::Name => all.order_by(|(_, text)| &text.subject),
        }
        let found = search
            .filter(all, |(_, text)| Searchable::new(&text.subject, None).and([text.kind, &text.summary].join(" ")));
        self.list.set(found.into_iter().map(|(index, text)| ((text.kind, text.subject.clone()), index)));
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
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
        let columns = vec![Column::left("", "ON"), Column::name("OF").up_to(28), Column::rest("", "WHAT HAPPENS")];
        Table::new(state, search, columns).when_empty(empty).draw(frame, inner, &mut self.list, |index| {
            let text = &self.texts[*index];
            vec![
                state.line(Tone::Warn.on(text.kind)),
                state.line(text.subject.as_str()),
                state.line(text.summary.as_str()),
            ]
        });

        let Some((_, text)) = self.selected() else { return };
        let mut page = Document::default();
        page.paragraph(text.summary.as_str());
        if text.affected.len() > 1 {
            page.labelled(Tone::Dim.on("Affects"), words::some(&text.affected, MAX_AFFECTED));
        }
        page.labelled(Tone::Dim.on("What-if"), Tone::Accent.on(text.steps.join("; ")));
        let mut inner = panel(state, [Tone::Strong.on(&text.subject), text.kind.into()]).draw(frame, bottom);
        let lines = document(state, &page, inner.width);
        stack(frame, &mut inner, lines);
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        vec![(Action::Open, "open in what-if"), (Action::Sort, "sort")]
    }

    fn subject(&self) -> Option<Subject> {
        match &self.selected()?.0.threat {
            Threat::Restart { workload, pod, .. } => Some(Subject::Workload(workload.clone(), Some(pod.clone()))),
            _ => None,
        }
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}
