//! The user's settings for the dashboard: theme, keys and columns.

mod colour;
mod error;
mod file;
mod keys;
mod pane;
mod theme;

pub use colour::Depth;
pub use file::{Config, directory};
pub use keys::Action;
pub use pane::{PaneSpec, TableSpec};
pub use theme::Theme;
