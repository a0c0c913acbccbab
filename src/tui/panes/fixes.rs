//! The fixes for one stuck workload, each with its cost and its commands.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_top, table_rows};
use crate::config::Action;
use crate::fixes::Advice;
use crate::model::Key;
use crate::report::brief::{Brief, Label};
use crate::report::plans::{FixText, fixes};
use crate::report::{Span, Tone};
use crate::runtime::Query;
use crate::runtime::questions::{FixesQuestion, PodQuestion};
use crate::simulation::Step;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, movement, panel, stack};

const SIMULATING: &str = "Simulating…";

/// One line on the best fix, once the search has found one.
pub(super) fn add_best(brief: &mut Brief, state: &State, question: &FixesQuestion) {
    match state.advice(question).as_ref().map(|advice| &advice.fixes[..]) {
        Some([]) => {}
        Some([best, others @ ..]) => {
            let more = if others.is_empty() { "how".to_owned() } else { crate::words::count(others.len(), "other") };
            brief.add_fix(best, &format!("({}: {more})", state.key(Action::Fixes)));
        }
        None => brief.add(Label::Fix, Tone::Dim, Tone::Dim.on(SIMULATING)),
    }
}

/// A position among the fixes, or among the dead ends.
#[derive(Clone, Copy)]
enum Row {
    Fix(usize),
    DeadEnd(usize),
}

impl Row {
    fn steps(self, advice: &Advice) -> &[Step] {
        match self {
            Self::Fix(index) => &advice.fixes[index].steps,
            Self::DeadEnd(index) => &advice.dead_ends[index].steps,
        }
    }

    fn is_simulated(self, advice: &Advice) -> bool {
        !self.steps(advice).is_empty()
    }

    fn key(self, advice: &Advice) -> RowKey {
        if self.is_simulated(advice) {
            RowKey::Steps(self.steps(advice).to_vec())
        } else {
            RowKey::Words(self.summary(advice))
        }
    }

    fn summary(self, advice: &Advice) -> String {
        match self {
            Self::Fix(index) => fixes::summary(&advice.fixes[index]),
            Self::DeadEnd(index) => fixes::dead_end(&advice.dead_ends[index]),
        }
    }
}

/// A row's what-if steps, or its words if it has none.
#[derive(Clone, PartialEq)]
enum RowKey {
    Steps(Vec<Step>),
    Words(String),
}

pub struct FixesScreen {
    question: FixesQuestion,
    advice: Option<Arc<Advice>>,
    list: List<RowKey, Row>,
    /// The first line of the selected fix that is shown, and how many are.
    top: usize,
    height: u16,
    is_cut: bool,
}

impl FixesScreen {
    pub fn new(question: FixesQuestion) -> Self {
        Self { question, advice: None, list: List::default(), top: 0, height: 0, is_cut: false }
    }

    fn selected(&self) -> Option<(&Advice, Row)> {
        self.advice.as_deref().zip(self.list.selected().copied())
    }

    fn pod(&self) -> Option<&Key> {
        if let FixesQuestion::Pod(key) = &self.question { Some(key) } else { None }
    }

    fn why_none(&self, state: &State) -> &'static str {
        match &self.advice {
            _ if self.pod().is_some_and(|key| state.cluster().pod(key).is_none()) => "This pod no longer exists.",
            None => SIMULATING,
            Some(advice) if advice.fixes.is_empty() => "It isn't stuck, so there is nothing to fix.",
            Some(_) => "No fix matches.",
        }
    }
}

impl Screen for FixesScreen {
    fn queries(&self, _: &State) -> Vec<Query> {
        let pod = self.pod().map(|pod| Query::new(PodQuestion(pod.clone())));
        pod.into_iter().chain([Query::new(self.question.clone())]).collect()
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        self.advice = state.advice(&self.question);
        let Some(advice) = &self.advice else { return self.list.set([]) };
        let rows = (0..advice.fixes.len()).map(Row::Fix).chain((0..advice.dead_ends.len()).map(Row::DeadEnd));
        let found = search.filter(rows, |row| Searchable::new(&"", None).and(row.summary(advice)));
        self.list.set(found.into_iter().map(|row| (row.key(advice), row)));
    }

    fn act(&mut self, action: Action, state: &State) -> Reply {
        match (action, self.selected()) {
            (Action::Open, Some((advice, row))) if !row.is_simulated(advice) => Reply::Done,
            (Action::Open | Action::Simulate, Some((advice, row))) if row.is_simulated(advice) => {
                Reply::Simulate(row.steps(advice).to_vec())
            }
            (Action::Copy, _)
                if let Some(script) = self.fix(state).map(|fix| fix.script()).filter(|script| !script.is_empty()) =>
            {
                Reply::Copy("Commands", script.join("\n"))
            }
            // The list is never longer than a page.
            (Action::PageDown | Action::PageUp, _) => {
                self.top = self.top.saturating_add_signed(movement(action, self.height.saturating_sub(1)).unwrap_or(0));
                Reply::Done
            }
            (Action::Fixes, _) => Reply::Done,
            _ => {
                let has_moved = self.list.act(action);
                if has_moved {
                    self.top = 0;
                }
                Reply::done_if(has_moved)
            }
        }
    }

    fn click(&mut self, position: Position) -> bool {
        self.top = 0;
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let [top, bottom] = cut_top(area, self.list.len() + 1, 42);
        let name = match &self.question {
            FixesQuestion::Pod(key) => state
                .cluster()
                .pod(key)
                .map_or_else(|| key.to_string(), |pod| state.cluster().workload_of(pod).local_name()),
            FixesQuestion::Uncreated(id) => id.local_name(),
        };
        let is_simulated = self.selected().is_none_or(|(advice, row)| row.is_simulated(advice));
        let inner = panel(state, [Tone::Strong.on(name), "fixes, safest first".into()])
            .focused()
            .footnote(Tone::Dim.on(if is_simulated { "simulated, never run" } else { "not simulated" }))
            .corner(self.list.progress(table_rows(top)))
            .draw(frame, top);
        let advice = self.advice.clone().unwrap_or_default();
        let empty = self.why_none(state);
        let columns = vec![Column::right("", "#"), Column::right("", "FREES"), Column::rest("", "CHANGE")];
        Table::new(state, search, columns).when_empty(empty).draw(frame, inner, &mut self.list, |row| {
            let cells: [Span; 3] = match *row {
                Row::Fix(index) => [
                    Tone::Good.on((index + 1).to_string()),
                    if row.is_simulated(&advice) {
                        advice.fixes[index].frees.to_string().into()
                    } else {
                        Tone::Dim.on("-")
                    },
                    row.summary(&advice).into(),
                ],
                Row::DeadEnd(_) => [
                    Tone::Bad.on("✗"),
                    Tone::Dim.on("-"),
                    Tone::Dim.on(format!("Won't help: {}", row.summary(&advice))),
                ],
            };
            cells.map(|cell| state.line(cell)).into()
        });

        let mut text = self.fix(state).map(|fix| fix.document("Fix")).unwrap_or_default();
        if let Some((advice, row @ Row::DeadEnd(_))) = self.selected() {
            text.labelled(Tone::Bad.on("Won't help"), row.summary(advice));
        }
        // No border, so that the commands can be selected with the mouse as they are.
        let mut inner = Rect { x: bottom.x + 1, width: bottom.width - 1, ..bottom };
        let lines = document(state, &text, inner.width);
        let last_top = lines.len().saturating_sub(inner.height.into());
        (self.top, self.height, self.is_cut) = (self.top.min(last_top), inner.height, last_top > 0);
        stack(frame, &mut inner, lines.into_iter().skip(self.top).collect());
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let more = self.is_cut.then_some((Action::PageDown, "more"));
        let is_simulated = self.selected().is_some_and(|(advice, row)| row.is_simulated(advice));
        more.into_iter()
            .chain(is_simulated.then_some((Action::Open, "what-if")))
            .chain([(Action::Copy, "copy commands"), (Action::CopyPart, "copy one")])
            .collect()
    }

    fn fix(&self, state: &State) -> Option<FixText> {
        let (advice, Row::Fix(index)) = self.selected()? else { return None };
        Some(state.fix_text(&advice.fixes[index]))
    }

    fn subject(&self) -> Option<Subject> {
        Some(match &self.question {
            FixesQuestion::Pod(key) => Subject::Pod(key.clone()),
            FixesQuestion::Uncreated(id) => Subject::Workload(id.clone(), None),
        })
    }
}
