//! The pieces that panes are drawn from.

mod bar;
mod elide;
mod labelled;
mod list;
mod panel;
mod table;
mod text;

pub use bar::{BAR_LEGEND, count_bar, gauge, level, progress};
pub use labelled::Labelled;
pub use list::{List, movement};
pub use panel::{Panel, panel};
pub use table::{Column, Table};
pub use text::{document, fit_names, highlight, shorten, stack, to_ascii};
