//! How panes share out their room.

use ratatui::layout::{Constraint, Layout, Rect};

/// Cuts a box with room for `lines` off the top, but no more than that share of the height.
pub fn cut_top(area: Rect, lines: usize, max_percent: u16) -> [Rect; 2] {
    Layout::vertical([Constraint::Length(box_height(area, lines, max_percent)), Constraint::Fill(1)]).areas(area)
}

pub fn cut_bottom(area: Rect, lines: usize, max_percent: u16) -> [Rect; 2] {
    Layout::vertical([Constraint::Fill(1), Constraint::Length(box_height(area, lines, max_percent))]).areas(area)
}

fn box_height(area: Rect, lines: usize, max_percent: u16) -> u16 {
    (lines + 2).min(usize::from(area.height) * usize::from(max_percent) / 100) as u16
}

/// How many rows of a table fit a box, under its header.
pub fn table_rows(area: Rect) -> u16 {
    area.height.saturating_sub(3)
}
