//! The fixes for one stuck workload, each with its cost and its commands.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_top, table_rows};
use crate::config::Action;
use crate::fixes::Advice;
use crate::model::Key;
use crate::report::plans::{FixText, fixes};
use crate::report::{Document, Span, Tone};
use crate::runtime::Query;
use crate::runtime::questions::{FixesQuestion, PodQuestion};
use crate::simulation::Step;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, movement, panel, stack};

/// One line on the best fix, once the search has found one.
pub(super) fn best(state: &State, pod: &Key) -> Document {
    let mut text = Document::default();
    let advice = state.advice(pod);
    if let Some([best, others @ ..]) = advice.as_ref().map(|advice| &advice.fixes[..]) {
        let more = if others.is_empty() { "commands".to_owned() } else { format!("{} more", others.len()) };
        text.labelled(
            Tone::Good.on("Fix"),
            format!("{}. ({}: {more})", fixes::summary(best), state.key(Action::Fixes)),
        );
    }
    text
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

    fn summary(self, advice: &Advice) -> String {
        match self {
            Self::Fix(index) => fixes::summary(&advice.fixes[index]),
            Self::DeadEnd(index) => fixes::dead_end(&advice.dead_ends[index]),
        }
    }
}

pub struct FixesScreen {
    pod: Key,
    advice: Option<Arc<Advice>>,
    list: List<Vec<Step>, Row>,
    /// The first line of the selected fix that is shown, and how many are.
    top: usize,
    height: u16,
    is_cut: bool,
}

impl FixesScreen {
    pub fn new(pod: Key) -> Self {
        Self { pod, advice: None, list: List::default(), top: 0, height: 0, is_cut: false }
    }

    fn selected(&self) -> Option<(&Advice, Row)> {
        self.advice.as_deref().zip(self.list.selected().copied())
    }

    fn fix_text(&self, state: &State) -> Option<FixText> {
        let (advice, Row::Fix(index)) = self.selected()? else { return None };
        Some(state.fix_text(&advice.fixes[index]))
    }

    fn why_none(&self, state: &State) -> &'static str {
        match state.cluster().pod(&self.pod) {
            None => "This pod no longer exists.",
            Some(pod) if pod.node.is_some() => "This pod has a node, so no change to scheduling would help it.",
            Some(_) if state.cluster().coverage.lacks_pods() => "No fix can be simulated without seeing all pods.",
            Some(_) if self.advice.is_none() => "Simulating…",
            Some(_) => "No simulated change gets this workload running.",
        }
    }
}

impl Screen for FixesScreen {
    fn queries(&self, _: &State) -> Vec<Query> {
        vec![Query::new(PodQuestion(self.pod.clone())), Query::new(FixesQuestion(self.pod.clone()))]
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        self.advice = state.advice(&self.pod);
        let Some(advice) = &self.advice else { return self.list.set([]) };
        let rows = (0..advice.fixes.len()).map(Row::Fix).chain((0..advice.dead_ends.len()).map(Row::DeadEnd));
        let found = search.filter(rows, |row| Searchable::new(&"", None).and(row.summary(advice)));
        self.list.set(found.into_iter().map(|row| (row.steps(advice).to_vec(), row)));
    }

    fn act(&mut self, action: Action, state: &State) -> Reply {
        match (action, self.selected()) {
            (Action::Open | Action::Simulate, Some((advice, row))) => Reply::Simulate(row.steps(advice).to_vec()),
            (Action::Copy, _)
                if let Some(script) =
                    self.fix_text(state).map(|fix| fix.script()).filter(|script| !script.is_empty()) =>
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
        let name = state
            .cluster()
            .pod(&self.pod)
            .map_or_else(|| self.pod.to_string(), |pod| state.cluster().workload_of(pod).to_string());
        let title = [Tone::Strong.on(name), "fixes, safest first".into(), Tone::Dim.on("simulated, never run")];
        let inner = panel(state, title).focused().corner(self.list.progress(table_rows(top))).draw(frame, top);
        let advice = self.advice.clone().unwrap_or_default();
        let empty = self.why_none(state);
        let columns = vec![Column::right("", "#"), Column::right("", "FREES"), Column::rest("", "CHANGE")];
        Table::new(state, search, columns).when_empty(empty).draw(frame, inner, &mut self.list, |row| {
            let cells: [Span; 3] = match *row {
                Row::Fix(index) => [
                    Tone::Good.on((index + 1).to_string()),
                    advice.fixes[index].frees.to_string().into(),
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

        let mut text = self.fix_text(state).map(|fix| fix.document("Fix ")).unwrap_or_default();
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
        more.into_iter().chain([(Action::Open, "open in what-if"), (Action::Copy, "copy commands")]).collect()
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Pod(self.pod.clone()))
    }
}
