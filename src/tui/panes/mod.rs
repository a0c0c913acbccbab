//! The panes, and the screens that open from them.

mod fixes;
mod heat_map;
mod help;
mod node;
mod nodes;
mod page;
mod pending;
mod pod;
mod risks;
mod spread;
mod suggestions;
mod taints;
mod whatif;

pub use fixes::FixesScreen;
pub use help::help;
pub use pod::PodScreen;
pub use suggestions::steps_for;

use ratatui::layout::{Constraint, Layout, Rect};

use super::screen::Screen;
use crate::config::Action;
use crate::model::Text;
use crate::report::{Span, Tone};

/// What a pane shows until its first answer comes.
const WORKING: &str = "Working…";

/// In the order of the tabs.
pub fn all() -> Vec<Box<dyn Screen>> {
    vec![
        Box::new(pending::PendingPane::default()),
        Box::new(nodes::NodesPane::default()),
        Box::new(taints::TaintsPane::default()),
        Box::new(spread::SpreadPane::default()),
        Box::new(whatif::WhatIfPane::default()),
        Box::new(risks::RisksPane::default()),
    ]
}

/// Cuts a box with room for `lines` off the top, but no more than that share of the height.
fn cut_top(area: Rect, lines: usize, most_percent: u16) -> [Rect; 2] {
    Layout::vertical([Constraint::Length(box_height(area, lines, most_percent)), Constraint::Fill(1)]).areas(area)
}

fn cut_bottom(area: Rect, lines: usize, most_percent: u16) -> [Rect; 2] {
    Layout::vertical([Constraint::Fill(1), Constraint::Length(box_height(area, lines, most_percent))]).areas(area)
}

fn box_height(area: Rect, lines: usize, most_percent: u16) -> u16 {
    (lines + 2).min(usize::from(area.height) * usize::from(most_percent) / 100) as u16
}

/// How many rows of a table fit a box, under its header.
fn table_rows(area: Rect) -> u16 {
    area.height.saturating_sub(3)
}

/// One of a pane's sort orders, by its place in the pane's list of them.
#[derive(Clone, Copy, Default)]
struct Order(usize);

impl Order {
    fn next(&mut self) {
        self.0 += 1;
    }

    fn of<T: Copy>(self, orders: &[(T, &'static str)]) -> T {
        orders[self.0 % orders.len()].0
    }

    fn title<T>(self, orders: &[(T, &'static str)]) -> Span {
        Tone::Dim.on(format!("by {}", orders[self.0 % orders.len()].1))
    }
}

/// Whether an action opens or closes a row that folds, given that it is `open` now.
fn unfolds(action: Action, open: bool) -> Option<bool> {
    match action {
        Action::Open => Some(!open),
        Action::Right => Some(true),
        Action::Left => Some(false),
        _ => None,
    }
}

fn fold_mark(open: bool) -> &'static str {
    if open { "▾" } else { "›" }
}

fn groupings(first: &[&str], label_keys: &[Text]) -> Vec<Text> {
    first.iter().map(|name| Text::new(name)).chain(label_keys.iter().cloned()).collect()
}
