//! A box with a title, and remarks on its border.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::text::shorten;
use crate::report::{self, Tone};
use crate::tui::state::State;

pub struct Panel<'a> {
    state: &'a State,
    title: Vec<report::Span>,
    footnote: Vec<report::Span>,
    corner: Option<String>,
    focused: bool,
}

/// The parts of the title are joined by dots. If they don't fit, the first is shortened.
pub fn panel(state: &State, title: impl IntoIterator<Item = report::Span>) -> Panel<'_> {
    Panel { state, title: title.into_iter().collect(), footnote: Vec::new(), corner: None, focused: false }
}

impl Panel<'_> {
    /// The room inside a panel that is drawn in `area`.
    pub fn inside(area: Rect) -> Rect {
        area.inner(Margin::new(2, 1))
    }

    pub fn focused(self) -> Self {
        Self { focused: true, ..self }
    }

    /// On the bottom border, at the left.
    pub fn footnote(self, text: report::Span) -> Self {
        self.footnotes([text], "")
    }

    pub fn footnotes(self, parts: impl IntoIterator<Item = report::Span>, separator: &str) -> Self {
        let parts = parts.into_iter().filter(|part| !part.text.is_empty());
        Self { footnote: Itertools::intersperse(parts, Tone::Dim.on(separator)).collect(), ..self }
    }

    /// On the bottom border, at the right.
    pub fn corner(self, text: Option<String>) -> Self {
        Self { corner: text, ..self }
    }

    /// Returns the room inside.
    pub fn draw(self, frame: &mut Frame<'_>, area: Rect) -> Rect {
        const SHORTEST_NAME: usize = 24;

        let state = self.state;
        let room = usize::from(area.width).saturating_sub(4);
        let padded = |line: Line<'static>| -> Line<'static> {
            [Span::raw(" ")].into_iter().chain(line.spans).chain([Span::raw(" ")]).collect()
        };
        let mut parts = self.title.into_iter().map(|span| state.paint(span));
        let first = parts.next().unwrap_or_default();
        let rest = parts.flat_map(|part| [state.paint(Tone::Dim.on(" · ")), part]).collect_vec();
        let mut title =
            shorten(first.into(), room.saturating_sub(rest.iter().map(Span::width).sum()).max(SHORTEST_NAME), true);
        title.extend(rest);

        let border = if self.focused { state.theme.focus } else { state.theme.border };
        // Titles take the border's colour unless told otherwise.
        let plain = ratatui::style::Style::reset();
        let mut block = Block::bordered().border_type(BorderType::Rounded).border_style(border).title_style(plain);
        if title.width() > 0 {
            block = block.title(padded(shorten(title, room, false)));
        }
        let corner_width = self.corner.as_ref().map_or(0, |text| text.len() + 3);
        if !self.footnote.is_empty() {
            let text = self.footnote.into_iter().map(|part| state.paint(part)).collect();
            block = block.title_bottom(padded(shorten(text, room.saturating_sub(corner_width), false)));
        }
        if let Some(text) = self.corner {
            block = block.title_bottom(padded(state.line(Tone::Dim.on(text))).right_aligned());
        }
        frame.render_widget(block, area);
        Self::inside(area)
    }
}
