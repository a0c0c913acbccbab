//! Rows with a selection that follows its row's identity, not its number.

use ratatui::layout::{Position, Rect};

use crate::config::Action;

pub struct List<Id, Row> {
    rows: Vec<(Id, Row)>,
    at: usize,
    top: usize,
    /// Where the rows were last drawn.
    area: Rect,
    /// The widest that each column has been, so that columns hold still while scrolling.
    pub(super) widths: Vec<usize>,
}

impl<Id, Row> Default for List<Id, Row> {
    fn default() -> Self {
        Self { rows: Vec::new(), at: 0, top: 0, area: Rect::default(), widths: Vec::new() }
    }
}

impl<Id: PartialEq, Row> List<Id, Row> {
    /// If the selected row is gone, the one that took its place is selected.
    pub fn set(&mut self, rows: impl IntoIterator<Item = (Id, Row)>) {
        let old = std::mem::replace(&mut self.rows, rows.into_iter().collect());
        if let Some((id, _)) = old.get(self.at) {
            self.select(id);
        }
        self.at = self.at.min(self.rows.len().saturating_sub(1));
    }

    pub fn select(&mut self, wanted: &Id) {
        self.at = self.rows.iter().position(|(id, _)| id == wanted).unwrap_or(self.at);
    }
}

impl<Id, Row> List<Id, Row> {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn selected(&self) -> Option<&Row> {
        self.rows.get(self.at).map(|(_, row)| row)
    }

    pub fn rewind(&mut self) {
        self.at = 0;
    }

    /// Drops the rows, so that the next ones start at the top, as they should in a new order.
    pub fn forget(&mut self) {
        self.rows.clear();
        self.rewind();
    }

    /// Returns the position that was selected before.
    pub fn go_to(&mut self, at: usize) -> usize {
        std::mem::replace(&mut self.at, at.min(self.rows.len().saturating_sub(1)))
    }

    pub fn move_by(&mut self, rows: isize) {
        self.go_to(self.at.saturating_add_signed(rows));
    }

    /// Returns whether the action was a movement.
    pub fn act(&mut self, action: Action) -> bool {
        movement(action, self.area.height).inspect(|rows| self.move_by(*rows)).is_some()
    }

    pub fn contains(&self, at: Position) -> bool {
        self.area.contains(at)
    }

    /// Returns whether the click was on the row that was already selected.
    pub fn click(&mut self, at: Position) -> bool {
        let row = Some(self.top + usize::from(at.y.saturating_sub(self.area.y)))
            .filter(|row| self.area.contains(at) && *row < self.rows.len());
        row.is_some_and(|row| std::mem::replace(&mut self.at, row) == row)
    }

    /// `3/120`, unless all rows are in view.
    pub fn progress(&self, height: u16) -> Option<String> {
        (self.rows.len() > height.into()).then(|| format!("{}/{}", self.at + 1, self.rows.len()))
    }

    /// Scrolls the selection into `area`, and returns the rows there, each with whether it is selected.
    pub(super) fn visible(&mut self, area: Rect) -> impl Iterator<Item = (&Row, bool)> {
        let height = usize::from(area.height).max(1);
        self.area = area;
        self.top =
            self.top.min(self.rows.len().saturating_sub(height)).clamp((self.at + 1).saturating_sub(height), self.at);
        self.rows.iter().enumerate().skip(self.top).take(area.height.into()).map(|(at, (_, row))| (row, at == self.at))
    }
}

/// How many rows an action moves by, in a view of that height.
pub fn movement(action: Action, height: u16) -> Option<isize> {
    let page = isize::try_from(height.max(1)).unwrap_or(1);
    Some(match action {
        Action::Up => -1,
        Action::Down => 1,
        Action::PageUp => -page,
        Action::PageDown => page,
        Action::Top => isize::MIN,
        Action::Bottom => isize::MAX,
        _ => return None,
    })
}
