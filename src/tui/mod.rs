//! The dashboard: `App::update` for each event, then `App::draw`. Neither ever waits.

mod app;
mod chrome;
mod clips;
mod driver;
mod history;
mod input;
mod note;
mod overlay;
mod panes;
mod run;
mod screen;
mod search;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod what_if;
mod widgets;

pub use app::Settings;
pub use driver::Driver;
pub use panes::pane_specs;
pub use run::{Origin, run};
pub use terminal::has_light_background;
