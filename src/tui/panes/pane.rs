//! What a pane says of itself.

use crate::config::{Action, PaneSpec};
use crate::tui::screen::Screen;

/// What a screen shows until its first answer comes.
pub const WORKING: &str = "Working…";

pub struct Pane {
    /// On its tab.
    pub title: &'static str,
    pub spec: PaneSpec,
    pub open: fn() -> Box<dyn Screen>,
}

impl Pane {
    /// The one that shows it.
    pub const fn action(&self) -> Action {
        Action::Pane(self.spec.name)
    }
}
