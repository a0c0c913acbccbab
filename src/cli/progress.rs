//! A sign of life during a long report.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// A spinner on standard error, if that is a terminal, until it is dropped.
pub struct Progress(pub ProgressBar);

impl Progress {
    pub fn new(message: &'static str) -> Self {
        let bar = ProgressBar::new_spinner()
            .with_style(ProgressStyle::default_spinner().tick_chars("-\\|/ "))
            .with_message(message);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self(bar)
    }

    pub fn during<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
        let _shown = Self::new(message);
        work()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
