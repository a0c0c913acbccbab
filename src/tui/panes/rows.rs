//! Sorting, folding and grouping, which work alike in every pane.

use crate::config::Action;
use crate::model::Text;
use crate::report::{Span, Tone};

/// One of a pane's sort orders, by its place in the pane's list of them.
#[derive(Clone, Copy, Default)]
pub struct SortOrder(usize);

impl SortOrder {
    pub fn next(&mut self) {
        self.0 += 1;
    }

    pub fn of<T: Copy>(self, orders: &[(T, &'static str)]) -> T {
        orders[self.0 % orders.len()].0
    }

    pub fn title<T>(self, orders: &[(T, &'static str)]) -> Span {
        Tone::Dim.on(format!("by {}", orders[self.0 % orders.len()].1))
    }
}

/// Whether an action opens or closes a row that folds, given that it is `open` now.
pub fn unfolds(action: Action, open: bool) -> Option<bool> {
    match action {
        Action::Open => Some(!open),
        Action::Right => Some(true),
        Action::Left => Some(false),
        _ => None,
    }
}

pub fn fold_mark(open: bool) -> &'static str {
    if open { "▾" } else { "›" }
}

pub fn groupings(first: &[&str], label_keys: &[Text]) -> Vec<Text> {
    first.iter().map(|name| Text::new(name)).chain(label_keys.iter().cloned()).collect()
}
