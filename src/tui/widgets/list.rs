//! Rows with a selection that follows its row's identity, not its number.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use crate::config::Action;

pub struct List<Id, Row> {
    rows: Arc<Vec<(Id, Row)>>,
    cursor: usize,
    starts_anew: bool,
    top: usize,
    /// Where the rows were last drawn.
    area: Rect,
    /// The widest that each column has been, so that columns hold still while scrolling.
    pub(super) widths: Vec<usize>,
}

impl<Id, Row> Default for List<Id, Row> {
    fn default() -> Self {
        Self { rows: Arc::default(), cursor: 0, starts_anew: false, top: 0, area: Rect::default(), widths: Vec::new() }
    }
}

impl<Id: PartialEq, Row> List<Id, Row> {
    /// If the selected row is gone, the one that took its place is selected.
    pub fn set(&mut self, rows: impl IntoIterator<Item = (Id, Row)>) {
        self.share(Arc::new(rows.into_iter().collect()));
    }

    /// Like [`Self::set`], without a copy.
    pub fn share(&mut self, rows: Arc<Vec<(Id, Row)>>) {
        let old = std::mem::replace(&mut self.rows, rows);
        if std::mem::take(&mut self.starts_anew) {
            self.starts_anew = Arc::ptr_eq(&old, &self.rows);
            self.rewind();
        } else if let Some((id, _)) = old.get(self.cursor).filter(|_| !Arc::ptr_eq(&old, &self.rows)) {
            self.select(id);
        }
        self.cursor = self.cursor.min(self.rows.len().saturating_sub(1));
    }

    pub fn select(&mut self, wanted: &Id) {
        self.cursor = self.rows.iter().position(|(id, _)| id == wanted).unwrap_or(self.cursor);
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
        self.cursor
    }

    pub fn selected(&self) -> Option<&Row> {
        self.rows.get(self.cursor).map(|(_, row)| row)
    }

    pub fn selected_id(&self) -> Option<&Id> {
        self.rows.get(self.cursor).map(|(id, _)| id)
    }

    pub fn rewind(&mut self) {
        self.cursor = 0;
    }

    /// Has the next rows start at the top, as they should in a new order.
    pub fn forget(&mut self) {
        self.starts_anew = true;
        self.rewind();
    }

    /// Returns the position that was selected before.
    pub fn go_to(&mut self, index: usize) -> usize {
        std::mem::replace(&mut self.cursor, index.min(self.rows.len().saturating_sub(1)))
    }

    pub fn move_by(&mut self, rows: isize) {
        self.go_to(self.cursor.saturating_add_signed(rows));
    }

    /// Returns whether the action was a movement.
    pub fn act(&mut self, action: Action) -> bool {
        movement(action, self.area.height).inspect(|rows| self.move_by(*rows)).is_some()
    }

    pub fn contains(&self, position: Position) -> bool {
        self.area.contains(position)
    }

    /// Returns whether the click was on the row that was already selected.
    pub fn click(&mut self, position: Position) -> bool {
        let row = Some(self.top + usize::from(position.y.saturating_sub(self.area.y)))
            .filter(|row| self.area.contains(position) && *row < self.rows.len());
        row.is_some_and(|row| std::mem::replace(&mut self.cursor, row) == row)
    }

    /// `3/120`, unless all rows are in view.
    pub fn progress(&self, height: u16) -> Option<String> {
        (self.rows.len() > height.into()).then(|| format!("{}/{}", self.cursor + 1, self.rows.len()))
    }

    /// Scrolls the selection into `area`, and returns the rows there, each with whether it is selected.
    pub(super) fn visible(&mut self, area: Rect) -> impl Iterator<Item = (&Row, bool)> {
        let height = usize::from(area.height).max(1);
        self.area = area;
        self.top = self
            .top
            .min(self.rows.len().saturating_sub(height))
            .clamp((self.cursor + 1).saturating_sub(height), self.cursor);
        self.rows
            .iter()
            .enumerate()
            .skip(self.top)
            .take(area.height.into())
            .map(|(index, (_, row))| (row, index == self.cursor))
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
