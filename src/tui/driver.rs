//! The dashboard without a terminal or threads, for tests and benchmarks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event as Input, KeyCode};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;

use super::app::{App, Effect, Event, Settings};
use super::panes::pane_specs;
use crate::cluster::Cluster;
use crate::config::{Config, Depth, Theme};
use crate::runtime::{Memory, Query, Shared, Snapshot};

pub struct Driver {
    app: App,
    terminal: Terminal<TestBackend>,
    /// The queries that have been answered, with the epoch and the cluster that they were asked of.
    answered: Vec<(Query, u64, Shared<Cluster>)>,
    pub(super) effects: Vec<Effect>,
}

impl Driver {
    /// `config` is the text of a config file.
    pub fn new(
        snapshot: Snapshot,
        config: &str,
        (width, height): (u16, u16),
        sought: Option<&str>,
    ) -> anyhow::Result<Self> {
        let config = Config::parse(config, &pane_specs())?;
        let sought = sought.map(str::to_owned);
        let theme = Theme::load(config.theme.as_deref(), None, Depth::Full, || false)?;
        let settings = Settings { profiles: Arc::default(), namespace: None, sought, config, theme };
        let terminal = Terminal::new(TestBackend::new(width, height))?;
        Ok(Self { app: App::new(snapshot, settings, Vec::new()), terminal, answered: Vec::new(), effects: Vec::new() })
    }

    /// All that the UI thread does for an event: update, draw, and say what it now wants.
    pub(super) fn send(&mut self, event: Event) {
        self.effects.extend(self.app.update(event));
        let Ok(_) = self.terminal.draw(|frame| self.app.draw(frame));
        let wanted = self.app.queries();
        self.answered.retain(|(query, ..)| wanted.contains(query));
    }

    /// `\n` is Enter, `⎋` Escape, `⌫` Backspace, and arrows are themselves.
    pub fn press(&mut self, key: char) {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '⎋' => KeyCode::Esc,
            '⌫' => KeyCode::Backspace,
            '←' => KeyCode::Left,
            '→' => KeyCode::Right,
            '↓' => KeyCode::Down,
            _ => KeyCode::Char(key),
        };
        self.send(Event::Input(Input::Key(code.into())));
    }

    /// Lets the workers finish before each key, and after the last.
    pub fn type_keys(&mut self, keys: &str) {
        self.settle();
        for key in keys.chars() {
            self.press(key);
            self.settle();
        }
    }

    /// Does the workers' part, until nothing more is wanted. Returns the longest that an answer held up the UI thread.
    pub fn settle(&mut self) -> Duration {
        self.send(Event::Input(Input::FocusGained));
        let mut longest = Duration::ZERO;
        loop {
            let epoch = self.app.view().epoch;
            let cluster = Shared(self.app.view().snapshot.cluster.clone());
            let is_new = |query: &Query| !self.answered.contains(&(query.clone(), epoch, cluster.clone()));
            let Some(query) = self.app.queries().into_iter().find(is_new) else { return longest };
            let answer = query.answer(self.app.view(), &query.token(), &mut Memory::default());
            self.answered.push((query, epoch, cluster));
            if let Some(answer) = answer {
                let start = Instant::now();
                self.send(Event::Answer(epoch, answer));
                longest = longest.max(start.elapsed());
            }
        }
    }

    pub fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    /// As if `work` were what answers the query of the screen in front.
    #[cfg(test)]
    pub fn fail_last_query(&mut self, work: fn()) {
        let query = self.app.queries().pop().expect("there is always a query");
        let answer = query.answer_with(|| {
            work();
            None
        });
        let (epoch, cluster) = (self.app.view().epoch, Shared(self.app.view().snapshot.cluster.clone()));
        self.answered.push((query, epoch, cluster));
        self.send(Event::Answer(epoch, answer.expect("a panic is an answer")));
    }

    #[cfg(test)]
    pub fn resize(&mut self, width: u16, height: u16) {
        self.terminal.backend_mut().resize(width, height);
        self.send(Event::Input(Input::Resize(width, height)));
    }

    #[cfg(test)]
    pub fn screen(&self) -> String {
        use itertools::Itertools;
        use unicode_width::UnicodeWidthStr;

        let buffer = self.buffer();
        let line = |cells: &[ratatui::buffer::Cell]| {
            // A wide character covers the cell after it.
            let mut covered = 0;
            let shown = cells.iter().filter(|cell| {
                let is_shown = covered == 0;
                covered = if is_shown { cell.symbol().width().saturating_sub(1) } else { covered - 1 };
                is_shown
            });
            shown.map(ratatui::buffer::Cell::symbol).join("").trim_end().to_owned()
        };
        buffer.content.chunks(usize::from(buffer.area.width).max(1)).map(line).join("\n")
    }
}
