//! The dashboard's state, and what snapshots and answers do to it.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{self, KeyEventKind};
use ratatui::Frame;

use super::chrome;
use super::history::History;
use super::overlay::Overlay;
use super::panes::{self, PANES};
use super::screen::Screen;
use super::search::Search;
use super::state::State;
use super::what_if::WhatIfState;
use crate::config::{Action, Config, Theme};
use crate::engine::Profiles;
use crate::model::{Key, Text};
use crate::report::{Span, Tone, explain};
use crate::runtime::questions::{FindQuestion, OverviewQuestion};
use crate::runtime::{Answer, Answers, Link, Query, Shared, Simulated, SimulationRequest, Snapshot, View};
use crate::views::target::Miss;
use crate::words::NodeNames;

/// How often a pod that isn't stuck yet is looked at again, with no change to prompt it.
const BEAT_SECONDS: i64 = 10;

pub struct Settings {
    pub profiles: Arc<Profiles>,
    pub namespace: Option<Text>,
    /// A pod or workload to open at the start.
    pub sought: Option<String>,
    pub config: Config,
    pub theme: Theme,
}

pub enum Event {
    Input(event::Event),
    Snapshot(Snapshot),
    /// The first snapshot of another connection.
    Connected(Snapshot),
    Answer(u64, Answer),
    Notice(Span),
}

/// What only the event loop can do.
pub enum Effect {
    Quit,
    Suspend,
    Copy(String),
    SaveNote(String),
    SaveSnapshot(Snapshot),
    /// To another context, or to the same one again.
    Connect(Option<Text>),
}

/// A screen with its own search.
pub(super) struct Layer {
    pub(super) screen: Box<dyn Screen>,
    pub(super) search: Search,
    /// Whether its rows need rebuilding before they are next used.
    pub(super) stale: bool,
    /// For a pane that was gone to from another, its position.
    pub(super) pane: Option<usize>,
}

impl Layer {
    pub(super) fn new(screen: Box<dyn Screen>) -> Self {
        Self { screen, search: Search::default(), stale: true, pane: None }
    }
}

pub struct App {
    pub(super) state: State,
    /// The real cluster as shown, and behind it while paused, as it is.
    pub(super) real: View,
    pub(super) withheld: Option<Snapshot>,
    pub(super) contexts: Vec<Text>,
    panes: Vec<Layer>,
    pub(super) pane: usize,
    /// The screens that were opened from the pane, the innermost last.
    pub(super) opened: Vec<Layer>,
    pub(super) overlay: Option<Overlay>,
    pub(super) notice: Option<Span>,
    /// Of the last frame.
    pub(super) width: u16,
    /// What to open as soon as it is found.
    sought: Option<String>,
}

impl App {
    pub fn new(snapshot: Snapshot, settings: Settings, contexts: Vec<Text>) -> Self {
        let Settings { profiles, namespace, sought, config, theme } = settings;
        let real = View { snapshot, profiles, namespace, epoch: 0 };
        let mut history = History::default();
        history.record(&real.snapshot.cluster);
        let state = State {
            node_names: NodeNames::of(&real.snapshot.cluster),
            view: real.clone(),
            answers: Answers::default(),
            what_if: WhatIfState::default(),
            history,
            config,
            theme,
            paused: false,
        };
        let panes = PANES.iter().map(|pane| Layer::new((pane.open)())).collect();
        Self {
            state,
            real,
            withheld: None,
            contexts,
            panes,
            pane: 0,
            opened: Vec::new(),
            overlay: None,
            notice: None,
            width: 0,
            sought,
        }
    }

    pub fn view(&self) -> &View {
        &self.state.view
    }

    pub fn wants_mouse(&self) -> bool {
        self.state.config.mouse
    }

    pub(super) fn top(&self) -> &Layer {
        self.opened.last().unwrap_or(&self.panes[self.pane])
    }

    /// The one whose tab is marked.
    fn shown_pane(&self) -> usize {
        self.opened.iter().rev().find_map(|layer| layer.pane).unwrap_or(self.pane)
    }

    pub(super) fn open(&mut self, screen: impl Screen + 'static) {
        self.opened.push(Layer::new(Box::new(screen)));
    }

    /// The screen in front, with its rows up to date.
    pub(super) fn front(&mut self) -> (&mut Layer, &State) {
        let layer = self.opened.last_mut().unwrap_or(&mut self.panes[self.pane]);
        if std::mem::take(&mut layer.stale) {
            layer.screen.refresh(&self.state, &layer.search);
        }
        (layer, &self.state)
    }

    pub fn queries(&self) -> Vec<Query> {
        let may_change = self.state.overview().is_some_and(|overview| overview.may_change);
        let beat = if may_change && !self.state.paused { self.state.now().timestamp() / BEAT_SECONDS } else { 0 };
        let mut queries = vec![Query::new(OverviewQuestion { beat })];
        queries.extend(self.state.what_if.query());
        queries.extend(self.sought.clone().map(|name| Query::new(FindQuestion(name))));
        queries.extend(self.top().screen.queries(&self.state));
        queries
    }

    pub fn measured_pods(&self) -> Vec<Key> {
        self.top().screen.measured_pods()
    }

    /// How soon the screen changes of itself, through ages or progress.
    pub fn tick(&self) -> Option<Duration> {
        match self.real.snapshot.link {
            _ if self.state.what_if.running.is_some() => Some(Duration::from_millis(100)),
            Link::Recorded(_) => None,
            _ => Some(Duration::from_secs(1)),
        }
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        self.width = frame.area().width;
        if let Some(body) = chrome::header(frame, &self.state, &self.real.snapshot, self.shown_pane()) {
            let body = match self.state.answers.bug(|query| self.queries().contains(query)) {
                Some(bug) => chrome::failure(frame, body, &self.state, bug),
                None => body,
            };
            let (layer, state) = self.front();
            layer.screen.draw(frame, body, state, &layer.search);
            let mut hints = layer.screen.hints(state);
            if !self.opened.is_empty() {
                hints.insert(hints.len().min(1), (Action::Back, "back"));
            }
            chrome::footer(frame, &self.state, &hints, &self.top().search, self.notice.as_ref());
            if let Some(overlay) = &mut self.overlay {
                overlay.draw(frame, &self.state);
            }
        }
        if self.state.config.ascii {
            super::widgets::to_ascii(frame.buffer_mut());
        }
    }

    pub fn update(&mut self, event: Event) -> Option<Effect> {
        match event {
            Event::Input(event::Event::Key(key)) if key.kind != KeyEventKind::Release => return self.press(key),
            Event::Input(event::Event::Mouse(mouse)) => return self.point(mouse),
            Event::Input(event::Event::Paste(text)) => {
                let outcome = self.overlay.as_mut()?.paste(&text, &self.state);
                return self.conclude(outcome);
            }
            Event::Snapshot(snapshot) => self.receive(snapshot),
            Event::Connected(snapshot) => {
                if snapshot.name != self.real.snapshot.name {
                    self.state.what_if = WhatIfState::default();
                    self.state.history = History::default();
                    self.real.namespace = None;
                    self.opened.clear();
                }
                self.real.snapshot = snapshot;
                self.state.paused = false;
                self.withheld = None;
                self.show_anew();
            }
            Event::Answer(epoch, answer) if epoch == self.state.view.epoch => self.accept(answer),
            Event::Input(_) | Event::Answer(..) => {}
            Event::Notice(notice) => self.notice = Some(notice),
        }
        None
    }

    pub(super) fn receive(&mut self, snapshot: Snapshot) {
        let latest = self.withheld.as_ref().unwrap_or(&self.real.snapshot);
        if snapshot.cluster.objects().node_metrics != latest.cluster.objects().node_metrics {
            self.state.history.record(&snapshot.cluster);
        }
        if self.state.paused {
            self.withheld = Some(snapshot);
        } else {
            self.real.snapshot = snapshot;
            if !self.state.what_if.mirrored {
                self.state.show(View { snapshot: self.real.snapshot.clone(), ..self.state.view.clone() });
                self.opened.iter_mut().for_each(|layer| layer.stale = true);
            }
        }
    }

    fn accept(&mut self, answer: Answer) {
        if let Some(bug) = answer.bug_in::<Shared<SimulationRequest>>() {
            self.state.what_if.running = None;
            self.notice = Some(Tone::Bad.on(format!("The simulation failed: {bug}")));
        } else if let Some((_, found)) = answer.of::<FindQuestion>() {
            self.open_sought(Arc::unwrap_or_clone(found));
        } else if let Some((request, result)) = answer.of::<Shared<SimulationRequest>>() {
            if self.state.what_if.running.take_if(|running| running == request).is_some() {
                self.finish_simulation(&request.0, &result);
            }
        } else {
            self.state.answers.insert(answer);
        }
        self.invalidate();
    }

    fn finish_simulation(&mut self, request: &SimulationRequest, result: &Result<Simulated, String>) {
        match (result, &request.steps[..]) {
            (Ok(Simulated { scenario, dropped }), _) => {
                self.state.what_if.finish(request, scenario.clone());
                self.notice = (!dropped.is_empty()).then(|| Tone::Warn.on(dropped.join("; ")));
                self.scenario_changed();
            }
            (Err(error), [step]) if self.overlay.is_none() => {
                self.overlay = Some(Overlay::command(&step.to_string(), Some(error.clone()), &self.state));
            }
            (Err(error), _) => self.notice = Some(Tone::Bad.on(error)),
        }
    }

    fn open_sought(&mut self, found: Result<Option<Key>, Miss>) {
        let Some(name) = self.sought.take() else { return };
        match found {
            Ok(Some(pod)) => self.open(panes::PodScreen::new(pod)),
            Ok(None) => self.tell(&format!("{name} has no pods")),
            Err(miss) => self.tell(&explain::not_found(&name, self.real.namespace.as_ref(), miss)),
        }
    }

    pub(super) fn invalidate(&mut self) {
        self.panes.iter_mut().chain(&mut self.opened).for_each(|layer| layer.stale = true);
    }

    pub(super) fn scenario_changed(&mut self) {
        if self.state.what_if.mirrored {
            self.state.what_if.mirrored = self.state.what_if.active().is_some();
            self.show_anew();
        }
        self.invalidate();
    }

    /// Starts an epoch, so that no answer about one cluster is ever shown under the name of another.
    pub(super) fn show_anew(&mut self) {
        let mut view = View { epoch: self.state.view.epoch + 1, ..self.real.clone() };
        if let Some(scenario) = self.state.what_if.active().filter(|_| self.state.what_if.mirrored) {
            view.snapshot.cluster = scenario.cluster().clone();
            view.profiles = Arc::new(scenario.profiles().clone());
        }
        self.state.show(view);
        self.state.answers = Answers::default();
        self.state.what_if.running = None;
        self.invalidate();
    }
}
