//! The dashboard: `App::update` for each event, then `App::draw`. Neither ever waits.

mod app;
mod chrome;
mod driver;
mod history;
mod lab;
mod overlay;
mod panes;
mod run;
mod screen;
mod search;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod widgets;

pub use driver::Driver;
pub use run::{Origin, Settings, run};
pub use terminal::has_light_background;
