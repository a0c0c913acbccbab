//! What every screen may read.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::history::History;
use super::what_if::WhatIfState;
use crate::cluster::Cluster;
use crate::config::{Action, Config, Theme};
use crate::fixes::{Advice, Fix};
use crate::history::Trigger;
use crate::model::{Key, Time, WorkloadId};
use crate::report::plans::FixText;
use crate::report::{self, Tone};
use crate::runtime::questions::{
    BlameQuestion, FixesQuestion, Focus, Overview, OverviewQuestion, PodQuestion, TriggersQuestion,
};
use crate::runtime::{Answers, View};
use crate::words::NodeNames;

pub struct State {
    /// What the panes show: the real cluster, or the simulated one.
    pub view: View,
    /// All of the view's epoch.
    pub answers: Answers,
    pub what_if: WhatIfState,
    pub history: History,
    pub config: Config,
    pub theme: Theme,
    pub paused: bool,
    /// Of the view's cluster.
    pub node_names: NodeNames,
}

impl State {
    pub fn show(&mut self, view: View) {
        if !NodeNames::are_alike(self.cluster(), &view.snapshot.cluster) {
            self.node_names = NodeNames::of(&view.snapshot.cluster);
        }
        self.view = view;
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.view.snapshot.cluster
    }

    pub fn now(&self) -> Time {
        self.view.snapshot.now()
    }

    pub fn overview(&self) -> Option<Arc<Overview>> {
        self.answers.latest::<OverviewQuestion>()
    }

    /// The answer about this pod, once it has come.
    pub fn focus(&self, key: &Key) -> Option<Arc<Focus>> {
        Arc::unwrap_or_clone(self.answers.to(&PodQuestion(key.clone()))?)
    }

    /// Whether the answer about this pod is that there is none.
    pub fn is_gone(&self, key: &Key) -> bool {
        self.answers.to(&PodQuestion(key.clone())).is_some_and(|focus| focus.is_none())
    }

    pub fn advice(&self, question: &FixesQuestion) -> Option<Arc<Advice>> {
        self.answers.to(question)
    }

    /// `None` until they have been looked for.
    pub fn triggers(&self, workload: &WorkloadId) -> Option<Vec<Trigger>> {
        let own = self.answers.to(&TriggersQuestion(workload.clone())).map(Arc::unwrap_or_clone);
        own.or_else(|| self.answers.latest::<BlameQuestion>()?.get(workload).cloned())
    }

    pub fn fix_text(&self, fix: &Fix) -> FixText {
        FixText::new(fix, self.cluster(), &self.view.snapshot.access)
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

    /// With short names for nodes.
    pub fn paint(&self, span: impl Into<report::Span>) -> Span<'static> {
        let span = span.into();
        self.paint_verbatim(span.tone.on(self.node_names.shorten(&span.text)))
    }

    pub fn paint_verbatim(&self, span: impl Into<report::Span>) -> Span<'static> {
        let span = span.into();
        Span::styled(span.text, self.style(span.tone))
    }

    pub fn line(&self, span: impl Into<report::Span>) -> Line<'static> {
        self.paint(span).into()
    }
}
