//! A workload whose pods don't exist yet, as a preview and as a page.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::fixes;
use super::page::{Content, Page};
use crate::config::Action;
use crate::model::WorkloadId;
use crate::report::brief::Brief;
use crate::report::{Document, Span, Tone};
use crate::runtime::Query;
use crate::runtime::questions::{FixesQuestion, TriggersQuestion};
use crate::tui::screen::{Screen, Subject};
use crate::tui::state::State;
use crate::tui::widgets::{Labelled, Panel, stack};
use crate::views::overview::Waiting;
use crate::words::count;

pub fn queries(id: &WorkloadId) -> Vec<Query> {
    vec![Query::new(FixesQuestion::Uncreated(id.clone())), Query::new(TriggersQuestion(id.clone()))]
}

fn brief(state: &State, waiting: &Waiting, max_changes: usize) -> Brief {
    let Some(entry) = waiting.uncreated.first() else { return Brief::default() };
    let mut brief = Brief::of_uncreated(entry);
    if let Some(triggers) = state.triggers(&waiting.id).filter(|_| entry.stuck) {
        brief.add_changes(&triggers, &waiting.id, max_changes, state.now());
    }
    brief.add_owner(state.cluster(), &waiting.id);
    fixes::add_best(&mut brief, state, &FixesQuestion::Uncreated(waiting.id.clone()));
    brief
}

fn standing(waiting: &Waiting) -> Span {
    format!("{} not created", count(waiting.uncreated.iter().map(|own| own.missing).sum(), "pod")).into()
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, state: &State, frame_box: Panel<'_>, waiting: &Waiting) {
    let mut inner = frame_box.footnote(standing(waiting)).draw(frame, area);
    let lines = Labelled::new(state, &brief(state, waiting, 1), inner.width).fitted(inner.height.into());
    stack(frame, &mut inner, lines);
}

struct InFull(WorkloadId);

pub fn screen(id: WorkloadId) -> impl Screen {
    Page::new(InFull(id))
}

impl Content for InFull {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let name = Tone::Strong.on(self.0.to_string());
        let overview = state.overview();
        let mut all = overview.iter().flat_map(|overview| &overview.waiting);
        match all.find(|own| own.id == self.0 && !own.uncreated.is_empty()) {
            Some(waiting) => (vec![name, standing(waiting)], brief(state, waiting, usize::MAX).document()),
            None => (vec![name, "no longer lacks pods".into()], Document::default()),
        }
    }

    fn queries(&self, _: &State) -> Vec<Query> {
        queries(&self.0)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Workload(self.0.clone(), None))
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        vec![(Action::Fixes, "fixes"), (Action::Events, "events"), (Action::GoTo, "go to"), (Action::Copy, "copy")]
    }
}
