//! The dashboard's state, and what each event does to it.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{self, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::Position;

use super::history::History;
use super::overlay::{Choice, Outcome, Overlay};
use super::panes::{self, PANES};
use super::screen::{Reply, Screen, Subject};
use super::search::Search;
use super::state::State;
use super::what_if::WhatIfState;
use super::{chrome, clips, note};
use crate::config::{Action, Config, Theme};
use crate::diagnosis::SelfCheck;
use crate::engine::Profiles;
use crate::model::{Key, Text};
use crate::report::{Span, Tone, explain};
use crate::runtime::questions::{FindQuestion, OverviewQuestion};
use crate::runtime::{Answer, Answers, Link, Query, Shared, Simulated, SimulationRequest, Snapshot, View};
use crate::simulation::{Scenario, Step, can_simulate};
use crate::views::capacity::Grouping;
use crate::views::target::Miss;
use crate::words::NodeNames;

/// How often a pod that isn't stuck yet is looked at again, with no change to prompt it.
const BEAT_SECONDS: i64 = 10;
const WHEEL_ROWS: usize = 3;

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
struct Layer {
    screen: Box<dyn Screen>,
    search: Search,
    /// Whether its rows need rebuilding before they are next used.
    stale: bool,
    /// For a pane that was gone to from another, its position.
    pane: Option<usize>,
}

impl Layer {
    fn new(screen: Box<dyn Screen>) -> Self {
        Self { screen, search: Search::default(), stale: true, pane: None }
    }
}

pub struct App {
    state: State,
    /// The real cluster as shown, and behind it while paused, as it is.
    real: View,
    withheld: Option<Snapshot>,
    contexts: Vec<Text>,
    panes: Vec<Layer>,
    pane: usize,
    /// The screens that were opened from the pane, the innermost last.
    opened: Vec<Layer>,
    overlay: Option<Overlay>,
    notice: Option<Span>,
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
            sought,
        }
    }

    pub fn view(&self) -> &View {
        &self.state.view
    }

    pub fn wants_mouse(&self) -> bool {
        self.state.config.mouse
    }

    fn top(&self) -> &Layer {
        self.opened.last().unwrap_or(&self.panes[self.pane])
    }

    /// The one whose tab is marked.
    fn shown_pane(&self) -> usize {
        self.opened.iter().rev().find_map(|layer| layer.pane).unwrap_or(self.pane)
    }

    fn open(&mut self, screen: impl Screen + 'static) {
        self.opened.push(Layer::new(Box::new(screen)));
    }

    /// The screen in front, with its rows up to date.
    fn front(&mut self) -> (&mut Layer, &State) {
        let layer = self.opened.last_mut().unwrap_or(&mut self.panes[self.pane]);
        if std::mem::take(&mut layer.stale) {
            layer.screen.refresh(&self.state, &layer.search);
        }
        (layer, &self.state)
    }

    pub fn queries(&self) -> Vec<Query> {
        let overview = self.state.overview();
        let mut diagnoses = overview.iter().flat_map(|overview| &overview.waiting).flat_map(|waiting| &waiting.pods);
        let may_change = diagnoses.any(|diagnosis| !diagnosis.stuck || diagnosis.check == SelfCheck::Stale);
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
        if let Some(body) = chrome::header(frame, &self.state, &self.real.snapshot, self.shown_pane()) {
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

    fn receive(&mut self, snapshot: Snapshot) {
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
        if let Some((_, found)) = answer.of::<FindQuestion>() {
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

    fn invalidate(&mut self) {
        self.panes.iter_mut().chain(&mut self.opened).for_each(|layer| layer.stale = true);
    }

    fn scenario_changed(&mut self) {
        if self.state.what_if.mirrored {
            self.state.what_if.mirrored = self.state.what_if.active().is_some();
            self.show_anew();
        }
        self.invalidate();
    }

    /// Starts an epoch, so that no answer about one cluster is ever shown under the name of another.
    fn show_anew(&mut self) {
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

    fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        self.notice = None;
        if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL {
            return Some(Effect::Quit);
        }
        if let Some(overlay) = &mut self.overlay {
            let outcome = overlay.press(key, &self.state);
            return self.conclude(outcome);
        }
        self.act(self.state.config.keymap.action(key)?)
    }

    fn point(&mut self, mouse: MouseEvent) -> Option<Effect> {
        let position = Position::new(mouse.column, mouse.row);
        match (mouse.kind, &self.overlay) {
            (MouseEventKind::ScrollUp, Some(_)) => self.press(KeyCode::Up.into()),
            (MouseEventKind::ScrollDown, Some(_)) => self.press(KeyCode::Down.into()),
            (MouseEventKind::ScrollUp, None) => (0..WHEEL_ROWS).find_map(|_| self.act(Action::Up)),
            (MouseEventKind::ScrollDown, None) => (0..WHEEL_ROWS).find_map(|_| self.act(Action::Down)),
            (MouseEventKind::Down(MouseButton::Left), None) => {
                if let Some(pane) = chrome::pane_at(position, &self.state) {
                    return self.act(PANES[pane].action());
                }
                let was_selected = self.front().0.screen.click(position);
                if was_selected { self.act(Action::Open) } else { None }
            }
            _ => None,
        }
    }

    fn conclude(&mut self, outcome: Outcome) -> Option<Effect> {
        match outcome {
            Outcome::Continue => {}
            Outcome::Close => self.overlay = None,
            Outcome::Pass(action) => return self.act(action),
            Outcome::Search { text, done } => {
                if done {
                    self.overlay = None;
                }
                let (layer, state) = self.front();
                if layer.search.text() != text {
                    layer.search = Search::new(&text);
                    layer.screen.refresh(state, &layer.search);
                    layer.screen.rewind();
                }
            }
            Outcome::Chosen(choice) => {
                self.overlay = None;
                match choice {
                    Choice::Namespace(namespace) => {
                        self.real.namespace = namespace;
                        self.show_anew();
                    }
                    Choice::Context(context) => return Some(Effect::Connect(Some(context))),
                    Choice::Grouping(name) => {
                        self.front().0.screen.group_by(Grouping::named(&name));
                        self.invalidate();
                    }
                    Choice::Draft(text) => self.overlay = Some(Overlay::command(&text, None, &self.state)),
                    Choice::Command(text) => return self.command(&text),
                    Choice::Pane(pane, subject) => {
                        let mut screen = (PANES[pane].open)();
                        let search = screen.show_only(&subject, self.state.cluster()).unwrap_or_default();
                        self.opened.push(Layer { search, pane: Some(pane), ..Layer::new(screen) });
                    }
                    Choice::Node(name) => self.open(panes::NodeScreen::new(name)),
                    Choice::Events(subject) => self.open(panes::events(subject)),
                    Choice::Copy(clip) => return Some(self.copy(&clip.what, clip.text)),
                }
            }
        }
        None
    }

    fn command(&mut self, text: &str) -> Option<Effect> {
        match (text.trim(), Step::parse(text, self.real.namespace.as_ref())) {
            ("", _) => {}
            ("q" | "q!" | "quit", _) => return Some(Effect::Quit),
            (_, Ok(step)) => self.simulate(|what_if, real| what_if.add(vec![step], real)),
            (_, Err(error)) => self.overlay = Some(Overlay::command(text, Some(error.to_string()), &self.state)),
        }
        None
    }

    fn simulate(&mut self, request: impl FnOnce(&mut WhatIfState, &View)) {
        if can_simulate(&self.real.snapshot.cluster) {
            request(&mut self.state.what_if, &self.real);
            self.show_pane(panes::WHAT_IF.action());
        } else {
            self.tell("A simulation needs the whole cluster, with its nodes, and that isn't loaded");
        }
    }

    fn show_pane(&mut self, action: Action) {
        match panes::shown(self.state.cluster()).iter().position(|pane| pane.action() == action) {
            Some(pane) => self.go_to(pane),
            None => self.tell("This cluster has no batch queues in sight"),
        }
    }

    fn go_to(&mut self, pane: usize) {
        self.opened.clear();
        self.pane = pane % panes::shown(self.state.cluster()).len();
    }

    fn tell(&mut self, text: &str) {
        self.notice = Some(Tone::Warn.on(text));
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        let (layer, state) = self.front();
        layer.stale = matches!(
            action,
            Action::Left | Action::Right | Action::Open | Action::Sort | Action::View | Action::GroupBy
        );
        match layer.screen.act(action, state) {
            Reply::Done => {}
            Reply::Open(screen) => self.opened.push(Layer::new(screen)),
            Reply::OpenNode(name) => self.open(panes::NodeScreen::new(name)),
            // What was found in the simulated cluster builds on it.
            Reply::Simulate(steps) if self.state.what_if.mirrored => {
                self.simulate(|what_if, real| what_if.add(steps, real));
            }
            Reply::Simulate(steps) => self.simulate(|what_if, real| what_if.start(steps, real)),
            Reply::Copy(what, text) => return Some(self.copy(what, text)),
            Reply::PickGrouping(names) => self.overlay = Some(Overlay::groupings(names)),
            Reply::Unhandled => return self.act_anywhere(action),
        }
        None
    }

    fn act_anywhere(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Quit => return Some(Effect::Quit),
            Action::Suspend => return Some(Effect::Suspend),
            Action::Events | Action::GoTo | Action::CopyPart => self.act_on_subject(action),
            Action::Back if self.state.what_if.running.take().is_some() => {
                self.tell("Cancelled; the scenario is as it was");
            }
            Action::Back if !self.top().search.text().is_empty() => {
                return self.conclude(Outcome::Search { text: String::new(), done: true });
            }
            Action::Back => drop(self.opened.pop()),
            Action::NextPane => self.go_to(self.pane + 1),
            Action::PreviousPane => self.go_to(self.pane + panes::shown(self.state.cluster()).len() - 1),
            Action::Help => self.open(panes::help()),
            Action::Fixes => match self.top().screen.subject().as_ref().and_then(Subject::fixes_question) {
                Some(question) => self.open(panes::FixesScreen::new(question)),
                None => self.tell("Fixes are for a stuck pod or workload; select one"),
            },
            Action::Search => self.overlay = Some(Overlay::search(self.top().search.text())),
            Action::Command => self.overlay = Some(Overlay::command("", None, &self.state)),
            Action::Simulate => {
                self.overlay = Some(Overlay::suggestions(self.top().screen.subject().as_ref(), &self.state));
            }
            Action::Namespace => self.overlay = Some(Overlay::namespaces(&self.state)),
            Action::Context | Action::LogIn if matches!(self.real.snapshot.link, Link::Recorded(_)) => {
                self.tell("This isn't a live cluster");
            }
            Action::Context => self.overlay = Some(Overlay::contexts(&self.contexts, &self.real.snapshot.name)),
            Action::LogIn => return Some(Effect::Connect(None)),
            Action::Pause => {
                self.state.paused = !self.state.paused;
                if let Some(snapshot) = self.withheld.take() {
                    self.receive(snapshot);
                }
            }
            Action::Copy | Action::SaveNote => return self.note(action),
            Action::Snapshot if self.real.snapshot.cluster.coverage.is_loading() => {
                self.tell("The cluster is still loading");
            }
            Action::Snapshot => return Some(Effect::SaveSnapshot(self.real.snapshot.clone())),
            Action::Undo | Action::Redo | Action::Reset | Action::Replay | Action::Mirror => {
                self.act_on_scenario(action);
            }
            Action::Pane(_) => self.show_pane(action),
            _ => {}
        }
        None
    }

    fn act_on_subject(&mut self, action: Action) {
        let top = self.top();
        let Some(subject) = top.screen.subject() else { return self.tell("Select a pod, a workload or a node first") };
        match action {
            Action::Events => self.open(panes::events(subject)),
            Action::GoTo => {
                let current = if self.opened.is_empty() { Some(self.pane) } else { top.pane };
                self.overlay = Some(Overlay::places(&subject, &self.state, current));
            }
            _ => {
                let of_fix = top.screen.fix(&self.state).map(|fix| clips::of_fix(&fix)).unwrap_or_default();
                self.overlay = Some(Overlay::clips([clips::names(&subject, &self.state), of_fix].concat()));
            }
        }
    }

    fn act_on_scenario(&mut self, action: Action) {
        let what_if = &mut self.state.what_if;
        match action {
            Action::Redo if !what_if.edit(Scenario::redo) => self.tell("There is nothing to redo"),
            Action::Redo => {}
            _ if what_if.active().is_none() => self.tell("There is no what-if yet"),
            Action::Undo => drop(what_if.edit(Scenario::undo)),
            Action::Reset => drop(what_if.edit(|scenario| {
                scenario.reset();
                true
            })),
            Action::Replay => return self.simulate(WhatIfState::replay),
            _ => {
                what_if.mirrored = !what_if.mirrored;
                return self.show_anew();
            }
        }
        self.scenario_changed();
    }

    fn note(&mut self, action: Action) -> Option<Effect> {
        let Some(text) = self.top().screen.subject().and_then(|subject| note::on(&self.state, &subject)) else {
            self.tell("Select a pod or a workload for the note");
            return None;
        };
        Some(if action == Action::SaveNote { Effect::SaveNote(text) } else { self.copy("Note", text) })
    }

    /// A terminal never says whether it took the text, so this can't claim more.
    fn copy(&mut self, what: &str, text: String) -> Effect {
        let fallback = self.state.key(Action::SaveNote);
        self.notice = Some(
            Tone::Good
                .on(format!("{what} sent to the clipboard. If your terminal ignores that, {fallback} saves a note")),
        );
        Effect::Copy(text)
    }
}
