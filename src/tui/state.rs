//! What every screen may read.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::history::History;
use super::lab::Lab;
use crate::cluster::Cluster;
use crate::config::{Action, Config, Theme};
use crate::fixes::{Advice, Fix};
use crate::model::{Key, Time};
use crate::report::plans::fixes::FixText;
use crate::report::{self, Tone};
use crate::runtime::{Focus, View};
use crate::views::capacity::Capacity;
use crate::views::overview::Waiting;
use crate::views::risks::Risks;
use crate::views::spread::Spread;
use crate::views::taints::TaintMatrix;

/// The latest answer of each kind. Each may lag the snapshot a little, but never the epoch.
#[derive(Default)]
pub struct Answers {
    pub overview: Option<Arc<Vec<Waiting>>>,
    /// Whether the overview is of a cluster that was still loading.
    pub overview_is_partial: bool,
    pub fixes: Option<(Key, Arc<Advice>)>,
    pub risks: Option<Arc<Risks>>,
    pub pod: Option<(Key, Option<Arc<Focus>>)>,
    pub capacity: Option<Arc<Capacity>>,
    pub taints: Option<Arc<TaintMatrix>>,
    pub spread: Option<Arc<Spread>>,
}

pub struct State {
    /// What the panes show: the real cluster, or the simulated one.
    pub view: View,
    pub answers: Answers,
    pub lab: Lab,
    pub history: History,
    pub config: Config,
    pub theme: Theme,
    pub paused: bool,
}

impl State {
    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.view.snapshot.cluster
    }

    pub fn now(&self) -> Time {
        self.view.snapshot.now()
    }

    /// The answer about this pod, once it has come.
    pub fn focus(&self, key: &Key) -> Option<&Arc<Focus>> {
        self.answers.pod.as_ref().filter(|(about, _)| about == key)?.1.as_ref()
    }

    pub fn advice(&self, key: &Key) -> Option<&Arc<Advice>> {
        self.answers.fixes.as_ref().filter(|(about, _)| about == key).map(|(_, advice)| advice)
    }

    pub fn fix_text(&self, fix: &Fix) -> FixText {
        FixText::new(fix, self.cluster(), self.view.snapshot.context.as_ref())
    }

    pub fn key(&self, action: Action) -> &str {
        self.config.keymap.key(action)
    }

    pub fn style(&self, tone: Tone) -> Style {
        let theme = &self.theme;
        match tone {
            Tone::Plain => theme.text,
            Tone::Strong => theme.strong,
            Tone::Dim => theme.dim,
            Tone::Good => theme.good,
            Tone::Warn => theme.warn,
            Tone::Bad => theme.bad,
            Tone::Accent => theme.accent,
        }
    }

    pub fn paint(&self, span: impl Into<report::Span>) -> Span<'static> {
        let span = span.into();
        Span::styled(span.text, self.style(span.tone))
    }

    pub fn line(&self, span: impl Into<report::Span>) -> Line<'static> {
        self.paint(span).into()
    }
}
