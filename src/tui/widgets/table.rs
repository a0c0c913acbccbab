//! A table that builds only its visible rows, and fits its columns to the room there is.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Alignment, Rect};
use ratatui::style::{Color, Modifier};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::list::List;
use super::text::{highlight, shorten};
use crate::model::OrderedBy;
use crate::report::Tone;
use crate::tui::search::Search;
use crate::tui::state::State;

const SHORTEST_NAME: usize = 14;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    /// Shortened in the middle, to at most this percentage of the table if the others need the room.
    Name(usize),
    Whole,
    /// Left out if the last column would get less than this.
    Optional(usize),
    /// Takes what is left.
    Rest,
}

pub struct Column {
    /// Its name in the config file's `[columns]`.
    id: &'static str,
    title: String,
    align: Alignment,
    fit: Fit,
    marked: bool,
}

impl Column {
    pub fn left(id: &'static str, title: impl Into<String>) -> Self {
        Self { id, title: title.into(), align: Alignment::Left, fit: Fit::Whole, marked: false }
    }

    pub fn right(id: &'static str, title: impl Into<String>) -> Self {
        Self { align: Alignment::Right, ..Self::left(id, title) }
    }

    pub fn centred(id: &'static str, title: impl Into<String>) -> Self {
        Self { align: Alignment::Center, ..Self::left(id, title) }
    }

    pub fn name(title: &str) -> Self {
        Self::left("", title).up_to(32)
    }

    pub fn rest(id: &'static str, title: &str) -> Self {
        Self { fit: Fit::Rest, ..Self::left(id, title) }
    }

    pub fn up_to(self, percent: usize) -> Self {
        Self { fit: Fit::Name(percent), ..self }
    }

    /// Shown only if `spare` cells remain for the last column.
    pub fn if_spare(self, spare: usize) -> Self {
        Self { fit: Fit::Optional(spare), ..self }
    }

    /// The column that a second cursor is on.
    pub fn marked(self, marked: bool) -> Self {
        Self { marked, ..self }
    }
}

pub struct Table<'a> {
    state: &'a State,
    search: &'a Search,
    columns: Vec<Column>,
    chosen: Option<&'a [String]>,
    empty: &'a str,
    header: bool,
    cursor: bool,
    gap: usize,
}

impl<'a> Table<'a> {
    pub fn new(state: &'a State, search: &'a Search, columns: Vec<Column>) -> Self {
        Self { state, search, columns, chosen: None, empty: "", header: true, cursor: true, gap: 2 }
    }

    /// Honours what the config file lists for the table of this name.
    pub fn configured(self, name: &str) -> Self {
        Self { chosen: self.state.config.columns(name), ..self }
    }

    pub fn when_empty(self, empty: &'a str) -> Self {
        Self { empty, ..self }
    }

    pub fn headless(self) -> Self {
        Self { header: false, ..self }
    }

    pub fn with_cursor(self, cursor: bool) -> Self {
        Self { cursor, ..self }
    }

    pub fn tight(self, tight: bool) -> Self {
        Self { gap: if tight { 1 } else { 2 }, ..self }
    }

    /// The positions of the columns to show, each with its width.
    fn layout(&self, natural: &[usize], room: usize) -> Vec<(usize, usize)> {
        let rank = |at: &usize| match self.chosen {
            Some(chosen) if !self.columns[*at].id.is_empty() => {
                chosen.iter().position(|id| id == self.columns[*at].id).map(|rank| rank + 1)
            }
            _ => Some(0),
        };
        let mut shown = (0..self.columns.len())
            .filter(|at| rank(at).is_some())
            .ordered_by(rank)
            .map(|at| (at, natural[at]))
            .collect_vec();
        let fit = |at: usize| self.columns[at].fit;
        let capped = |&(at, width): &(usize, usize)| match fit(at) {
            Fit::Name(percent) => width.min((room * percent / 100).max(SHORTEST_NAME)) + self.gap,
            Fit::Rest => 0,
            Fit::Whole | Fit::Optional(_) => width + self.gap,
        };
        let used = |shown: &[(usize, usize)]| shown.iter().map(capped).sum::<usize>();
        let crowded = |shown: &[(usize, usize)]| {
            let wants = shown.iter().enumerate().filter_map(|(index, (at, _))| {
                if let Fit::Optional(spare) = fit(*at) { Some((spare, index)) } else { None }
            });
            wants
                .max()
                .filter(|(spare, _)| used(shown) + spare > room + self.gap && self.chosen.is_none())
                .map(|(_, index)| index)
        };
        while let Some(index) = crowded(&shown) {
            shown.remove(index);
        }
        let mut spare = (room + self.gap).saturating_sub(used(&shown));
        let mut excess = used(&shown).saturating_sub(room + self.gap);
        for entry in shown.iter_mut().ordered_by(|(at, _)| fit(*at) != Fit::Rest) {
            let (least, most) = match fit(entry.0) {
                Fit::Rest => (0, entry.1 + self.gap),
                Fit::Name(_) => (
                    capped(entry) - std::mem::take(&mut excess).min(capped(entry).saturating_sub(SHORTEST_NAME)),
                    entry.1 + self.gap,
                ),
                Fit::Whole | Fit::Optional(_) => continue,
            };
            let more = (most - least).min(spare);
            entry.1 = (least + more).saturating_sub(self.gap);
            spare -= more;
        }
        shown
    }

    /// `cells` gives a row's cells, one for each column. The selection's marker goes in the margin left of `area`.
    pub fn draw<Id, Row>(
        self,
        frame: &mut Frame<'_>,
        area: Rect,
        list: &mut List<Id, Row>,
        cells: impl Fn(&Row) -> Vec<Line<'static>>,
    ) {
        let state = self.state;
        let theme = &self.state.theme;
        if list.is_empty() {
            let text = if self.search.is_empty() { self.empty } else { "Nothing matches the search." };
            return frame.render_widget(state.line(Tone::Dim.on(text)), area);
        }
        let skipped = u16::from(self.header).min(area.height);
        let body = Rect { y: area.y + skipped, height: area.height - skipped, ..area };
        let rows = list.visible(body).map(|(row, selected)| (cells(row), selected && self.cursor)).collect_vec();
        if list.widths.len() != self.columns.len() {
            list.widths = vec![0; self.columns.len()];
        }
        for (at, (width, column)) in list.widths.iter_mut().zip(&self.columns).enumerate() {
            let widest = rows
                .iter()
                .filter_map(|(cells, _)| cells.get(at))
                .map(Line::width)
                .max()
                .unwrap_or(0)
                .max(column.title.width());
            // Bars are made to measure, so a column of them must be able to shrink with the terminal.
            *width =
                if column.align == Alignment::Left && column.fit == Fit::Whole { widest } else { widest.max(*width) };
        }
        let layout = self.layout(&list.widths, area.width.into());

        let title =
            |column: &Column| Line::styled(column.title.clone(), if column.marked { theme.badge } else { theme.dim });
        let header = self.header.then(|| (self.columns.iter().map(title).collect_vec(), false));
        for (index, ((mut cells, selected), row)) in header.into_iter().chain(rows).zip(area.rows()).enumerate() {
            let mut x = row.x;
            for &(at, width) in &layout {
                let column = &self.columns[at];
                let mut cell = cells.get_mut(at).map(std::mem::take).unwrap_or_default();
                let is_name = matches!(column.fit, Fit::Name(_));
                if (is_name || column.fit == Fit::Rest) && !(self.header && index == 0) && !self.search.is_empty() {
                    let matched = self.search.matched(&cell.to_string(), is_name);
                    cell = highlight(cell, &matched, theme.matched);
                }
                let place = Rect { x, width: width as u16, ..row }.intersection(row);
                frame.render_widget(shorten(cell, place.width.into(), is_name).alignment(column.align), place);
                x = x.saturating_add((width + self.gap) as u16);
            }
            if selected {
                mark_selected(frame, row, state);
            }
        }
    }
}

fn mark_selected(frame: &mut Frame<'_>, row: Rect, state: &State) {
    let row = Rect { x: row.x.saturating_sub(1), width: row.width + 2, ..row }.intersection(frame.area());
    frame.render_widget(state.line(Tone::Accent.on("▸")), row);
    let mut style = state.theme.selected;
    if style.add_modifier.contains(Modifier::REVERSED) {
        // Reversed colours would turn the row into a patchwork.
        style = style.fg(style.fg.unwrap_or(Color::Reset)).remove_modifier(Modifier::DIM);
    }
    frame.buffer_mut().set_style(row, style);
}
