//! A screen of text that scrolls.

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use crate::config::Action;
use crate::report::{Document, Span};
use crate::runtime::Query;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{document, highlight, movement, panel, stack};

/// What a page says. It is asked again whenever the cluster changes.
pub trait Content {
    fn write(&self, state: &State) -> (Vec<Span>, Document);

    fn queries(&self, _state: &State) -> Vec<Query> {
        Vec::new()
    }

    fn subject(&self) -> Option<Subject> {
        None
    }

    /// For the keys that don't scroll.
    fn act(&self, _action: Action, _state: &State) -> Reply {
        Reply::Unhandled
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        Vec::new()
    }
}

pub struct Page<C> {
    content: C,
    title: Vec<Span>,
    text: Document,
    top: usize,
    height: u16,
}

impl<C> Page<C> {
    pub fn new(content: C) -> Self {
        Self { content, title: Vec::new(), text: Document::default(), top: 0, height: 0 }
    }
}

impl<C: Content> Screen for Page<C> {
    fn queries(&self, state: &State) -> Vec<Query> {
        self.content.queries(state)
    }

    fn refresh(&mut self, state: &State, _: &Search) {
        (self.title, self.text) = self.content.write(state);
    }

    fn act(&mut self, action: Action, state: &State) -> Reply {
        let Some(rows) = movement(action, self.height) else { return self.content.act(action, state) };
        self.top = self.top.saturating_add_signed(rows);
        Reply::Done
    }

    fn click(&mut self, _: Position) -> bool {
        false
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let lines = search.filter(document(state, &self.text, area.width.saturating_sub(4)), |line| {
            Searchable::new(&"", None).and(line.to_string())
        });
        self.height = area.height.saturating_sub(2);
        let last_top = lines.len().saturating_sub(self.height.into());
        self.top = self.top.min(last_top);
        let more = (last_top > 0).then(|| {
            if self.top < last_top { format!("↓ {} more lines", last_top - self.top) } else { "end".to_owned() }
        });
        let mut inner = panel(state, self.title.clone()).focused().corner(more).draw(frame, area);
        let marked = |line: Line<'static>| {
            let matched = search.matched(&line.to_string(), false);
            highlight(line, &matched, state.theme.matched)
        };
        stack(frame, &mut inner, lines.into_iter().skip(self.top).take(self.height.into()).map(marked).collect());
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        self.content.hints()
    }

    fn subject(&self) -> Option<Subject> {
        self.content.subject()
    }
}
