//! Thousands of nodes on one screen, a cell for each, or for each few.

use std::ops::Range;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use crate::config::Action;
use crate::report::Tone;
use crate::tui::state::State;
use crate::tui::widgets::{Panel, level, movement, shorten};

const LABEL_WIDTH: usize = 18;
const WIDEST_CELL: usize = 4;

/// A share in percent, if it is known, and whether the node takes pods.
type Heat = (Option<i64>, bool);

/// A group of nodes, with its name if there are several.
pub type Section = (Option<String>, Vec<Heat>);

/// One line of the map.
struct Strip {
    label: Option<String>,
    /// Positions among all nodes.
    nodes: Range<usize>,
}

#[derive(Default)]
pub struct HeatMap {
    heats: Vec<Heat>,
    sections: Vec<(Option<String>, Range<usize>)>,
    strips: Vec<Strip>,
    nodes_per_cell: usize,
    cell_width: usize,
    top: usize,
    /// Where the cells were last drawn.
    area: Rect,
}

impl HeatMap {
    /// Nodes are known by their position, counting through all sections.
    pub fn set(&mut self, sections: &[Section]) {
        (self.heats, self.sections) = Default::default();
        for (label, heats) in sections {
            self.sections.push((label.clone(), self.heats.len()..self.heats.len() + heats.len()));
            self.heats.extend(heats);
        }
    }

    /// Takes the largest cells with which everything fits.
    fn lay_out(&mut self) {
        let width = usize::from(self.area.width).max(WIDEST_CELL);
        let height = usize::from(self.area.height).max(self.sections.len());
        let per_strip = |(cell_width, nodes_per_cell): (usize, usize)| width / cell_width * nodes_per_cell;
        let fits = |scale: &(usize, usize)| {
            self.sections.iter().map(|(_, nodes)| nodes.len().div_ceil(per_strip(*scale))).sum::<usize>() <= height
        };
        let mut scales = (2..=WIDEST_CELL)
            .rev()
            .map(|cell_width| (cell_width, 1))
            .chain((1..=self.heats.len()).map(|nodes| (1, nodes)));
        let scale = scales.find(fits).unwrap_or((1, 1));
        (self.cell_width, self.nodes_per_cell) = scale;
        let strips = self.sections.iter().flat_map(|(label, nodes)| {
            let strip = move |start: usize| Strip {
                label: label.clone().filter(|_| start == nodes.start),
                nodes: start..nodes.end.min(start + per_strip(scale)),
            };
            nodes.clone().step_by(per_strip(scale)).map(strip)
        });
        self.strips = strips.collect();
    }

    fn strip_of(&self, node: usize) -> Option<usize> {
        self.strips.iter().position(|strip| strip.nodes.contains(&node))
    }

    /// Where a movement leads from a node.
    pub fn step(&self, from: usize, action: Action) -> Option<usize> {
        let index = self.strip_of(from)?;
        match action {
            Action::Left => Some(from.saturating_sub(self.nodes_per_cell)),
            Action::Right => Some(from + self.nodes_per_cell),
            Action::Top | Action::Bottom => None,
            _ => {
                let target = &self.strips
                    [index.saturating_add_signed(movement(action, self.area.height)?).min(self.strips.len() - 1)]
                .nodes;
                Some((target.start + from - self.strips[index].nodes.start).min(target.end - 1))
            }
        }
    }

    pub fn node_at(&self, position: Position) -> Option<usize> {
        let strip = self
            .strips
            .get(self.top + usize::from(position.y.checked_sub(self.area.y)?))
            .filter(|_| self.area.contains(position))?;
        Some(strip.nodes.start + usize::from(position.x - self.area.x) / self.cell_width * self.nodes_per_cell)
            .filter(|node| strip.nodes.contains(node))
    }

    /// A cell of several nodes shows the highest of them.
    fn cell(&self, state: &State, nodes: Range<usize>, selected: usize) -> [Span<'static>; 2] {
        let heats = &self.heats[nodes.clone()];
        let (glyph, tone) = match heats.iter().filter_map(|(share, _)| *share).max() {
            _ if heats.iter().any(|(_, open)| !open) => ("✗", Tone::Bad),
            None => ("?", Tone::Dim),
            Some(share @ 90..) => (level(share), Tone::Bad),
            Some(share @ 70..) => (level(share), Tone::Warn),
            Some(share) => (level(share), Tone::Good),
        };
        let filled = (self.cell_width - 1).max(1);
        let cell = if nodes.contains(&selected) {
            Span::styled("◆".repeat(filled), state.theme.strong.add_modifier(Modifier::REVERSED))
        } else {
            state.paint(tone.on(glyph.repeat(filled)))
        };
        [cell, Span::raw(" ".repeat(self.cell_width - filled))]
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, frame_box: Panel<'_>, selected: usize) {
        let label_width = self
            .sections
            .iter()
            .filter_map(|(label, _)| label.as_ref())
            .map(|label| label.len().min(LABEL_WIDTH) + 1)
            .max()
            .unwrap_or(0);
        let inner = Panel::inside(area);
        self.area =
            Rect { x: inner.x + label_width as u16, width: inner.width.saturating_sub(label_width as u16), ..inner };
        self.lay_out();
        let scale = if self.nodes_per_cell > 1 {
            format!("  a cell: the highest of {}", self.nodes_per_cell)
        } else {
            String::new()
        };
        frame_box
            .footnote(Tone::Dim.on(format!("▁ 0% to █ 100%  ✗ takes no pods  ? no usage{scale}")))
            .draw(frame, area);

        let index = self.strip_of(selected).unwrap_or(0);
        self.top = self.top.clamp((index + 1).saturating_sub(inner.height.max(1).into()), index);
        for (strip, row) in self.strips.iter().skip(self.top).zip(inner.rows()) {
            let label = state.line(Tone::Dim.on(strip.label.clone().unwrap_or_default()));
            frame.render_widget(shorten(label, label_width.saturating_sub(1), true), row);
            let starts = strip.nodes.clone().step_by(self.nodes_per_cell);
            let cells = starts
                .flat_map(|start| self.cell(state, start..strip.nodes.end.min(start + self.nodes_per_cell), selected))
                .collect_vec();
            frame.render_widget(Line::from(cells), Rect { y: row.y, height: 1, ..self.area });
        }
    }
}
