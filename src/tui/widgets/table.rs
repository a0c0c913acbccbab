//! A table that builds only its visible rows, and fits its columns to the room there is.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Alignment, Rect};
use ratatui::style::{Color, Modifier};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::list::List;
use super::text::{fit_names, highlight, shorten};
use crate::model::OrderedBy;
use crate::report::Tone;
use crate::tui::search::Search;
use crate::tui::state::State;

const SHORTEST_NAME: usize = 14;
const SHORTEST_NAMESPACE: usize = 9;
const NAMESPACE_PERCENT: usize = 14;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    /// Elided to this percentage of the table if the others need the room, but not below `least`.
    Name {
        percent: usize,
        least: usize,
    },
    Whole,
    /// Left out if the last column would get less than this.
    Optional(usize),
    /// Takes what is left.
    Rest,
}

/// Which ones a column of namespaces holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Namespaces {
    Picked,
    Any,
}

pub struct Column {
    /// Its name in the config file's `[columns]`.
    id: &'static str,
    title: String,
    align: Alignment,
    fit: Fit,
    marked: bool,
    namespaces: Option<Namespaces>,
}

impl Column {
    pub fn left(id: &'static str, title: impl Into<String>) -> Self {
        Self { id, title: title.into(), align: Alignment::Left, fit: Fit::Whole, marked: false, namespaces: None }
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

    /// Left out while only one namespace is shown.
    pub fn namespace() -> Self {
        let fit = Fit::Name { percent: NAMESPACE_PERCENT, least: SHORTEST_NAMESPACE };
        Self { fit, namespaces: Some(Namespaces::Picked), ..Self::left("", "NAMESPACE") }
    }

    /// For a namespace that may be any, whichever one the user has picked.
    pub fn any_namespace() -> Self {
        Self { namespaces: Some(Namespaces::Any), ..Self::namespace() }
    }

    pub fn rest(id: &'static str, title: &str) -> Self {
        Self { fit: Fit::Rest, ..Self::left(id, title) }
    }

    pub fn up_to(self, percent: usize) -> Self {
        Self { fit: Fit::Name { percent, least: SHORTEST_NAME }, ..self }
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
            _ if self.columns[*at].namespaces == Some(Namespaces::Picked) && self.state.view.namespace.is_some() => {
                None
            }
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
            Fit::Name { percent, least } => width.min((room * percent / 100).max(least)) + self.gap,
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
        // Spare room goes to the last column, and then to the names from the right.
        for entry in shown.iter_mut().rev().ordered_by(|(at, _)| fit(*at) != Fit::Rest) {
            let (least, most) = match fit(entry.0) {
                Fit::Rest => (0, entry.1 + self.gap),
                Fit::Name { least, .. } => (
                    capped(entry) - std::mem::take(&mut excess).min(capped(entry).saturating_sub(least + self.gap)),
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

    /// Marks what the search has found in each cell, and fits the names to their columns.
    fn finish(&self, rows: &mut [(Vec<Line<'static>>, bool)], layout: &[(usize, usize)]) {
        let namespace_at = self.columns.iter().position(|column| column.namespaces.is_some());
        let namespace = |cells: &[Line<'_>]| namespace_at.and_then(|at| cells.get(at)).map(ToString::to_string);
        let mut rows = rows.iter_mut().map(|(cells, _)| cells).filter(|cells| !self.is_heading(cells)).collect_vec();
        let namespaces = rows.iter().map(|cells| namespace(cells).unwrap_or_default()).collect_vec();
        for &(at, width) in layout {
            let is_name = matches!(self.columns[at].fit, Fit::Name { .. });
            let take = |cells: &mut [Line<'static>]| {
                let cell = cells.get_mut(at).map(std::mem::take).unwrap_or_default();
                let is_searched = (is_name || self.columns[at].fit == Fit::Rest) && !self.search.is_empty();
                let matched = if is_searched { self.search.matched(&cell.to_string(), is_name) } else { Vec::new() };
                highlight(cell, &matched, self.state.theme.matched)
            };
            let mut column = rows.iter_mut().map(|cells| take(cells)).collect_vec();
            if is_name {
                let beside =
                    namespaces.iter().map(|own| if namespace_at == Some(at) { String::new() } else { own.clone() });
                column = fit_names(column.into_iter().zip(beside).collect(), width);
            }
            for (cells, cell) in rows.iter_mut().zip(column).filter(|(cells, _)| at < cells.len()) {
                cells[at] = cell;
            }
        }
    }

    fn is_heading(&self, cells: &[Line<'_>]) -> bool {
        cells.len() == 1 && self.columns.len() > 1
    }

    /// `cells` gives a row's cells: one for each column, or a single one that spans them all. The selection's marker
    /// goes in the margin left of `area`.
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
            let text = match self.search.only() {
                Some(name) => format!("Nothing here is about {name}."),
                None if self.search.is_empty() => self.empty.to_owned(),
                None => "Nothing matches the search.".to_owned(),
            };
            return frame.render_widget(state.line(Tone::Dim.on(text)), area);
        }
        let skipped = u16::from(self.header).min(area.height);
        let body = Rect { y: area.y + skipped, height: area.height - skipped, ..area };
        let mut rows = list.visible(body).map(|(row, selected)| (cells(row), selected && self.cursor)).collect_vec();
        if list.widths.len() != self.columns.len() {
            list.widths = vec![0; self.columns.len()];
        }
        for (at, (width, column)) in list.widths.iter_mut().zip(&self.columns).enumerate() {
            let widest = rows
                .iter()
                .filter_map(|(cells, _)| cells.get(at).filter(|_| !self.is_heading(cells)))
                .map(Line::width)
                .max()
                .unwrap_or(0)
                .max(column.title.width());
            // Bars are made to measure, so a column of them must be able to shrink with the terminal.
            *width =
                if column.align == Alignment::Left && column.fit == Fit::Whole { widest } else { widest.max(*width) };
        }
        let layout = self.layout(&list.widths, area.width.into());
        self.finish(&mut rows, &layout);

        let title =
            |column: &Column| Line::styled(column.title.clone(), if column.marked { theme.badge } else { theme.dim });
        let header = self.header.then(|| (self.columns.iter().map(title).collect_vec(), false));
        for ((mut cells, selected), row) in header.into_iter().chain(rows).zip(area.rows()) {
            let whole_row = [(0, usize::from(row.width))];
            let mut x = row.x;
            for &(at, width) in if self.is_heading(&cells) { &whole_row[..] } else { &layout } {
                let cell = cells.get_mut(at).map(std::mem::take).unwrap_or_default();
                let place = Rect { x, width: width as u16, ..row }.intersection(row);
                frame.render_widget(shorten(cell, place.width.into(), false).alignment(self.columns[at].align), place);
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
