//! What keys, the mouse and choices do to the dashboard.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::{App, Effect, Layer};
use super::overlay::{Choice, Outcome, Overlay};
use super::panes::{self, PANES};
use super::screen::{Reply, Subject};
use super::search::Search;
use super::what_if::WhatIfState;
use super::{chrome, clips, note};
use crate::config::Action;
use crate::report::Tone;
use crate::runtime::{Link, View};
use crate::simulation::{Scenario, Step, can_simulate};
use crate::views::capacity::Grouping;

const WHEEL_ROWS: usize = 3;

impl App {
    pub(super) fn press(&mut self, key: KeyEvent) -> Option<Effect> {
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

    pub(super) fn point(&mut self, mouse: MouseEvent) -> Option<Effect> {
        let position = Position::new(mouse.column, mouse.row);
        match (mouse.kind, &self.overlay) {
            (MouseEventKind::ScrollUp, Some(_)) => self.press(KeyCode::Up.into()),
            (MouseEventKind::ScrollDown, Some(_)) => self.press(KeyCode::Down.into()),
            (MouseEventKind::ScrollUp, None) => (0..WHEEL_ROWS).find_map(|_| self.act(Action::Up)),
            (MouseEventKind::ScrollDown, None) => (0..WHEEL_ROWS).find_map(|_| self.act(Action::Down)),
            (MouseEventKind::Down(MouseButton::Left), None) => {
                if let Some(pane) = chrome::pane_at(position, &self.state, self.width) {
                    return self.act(PANES[pane].action());
                }
                let was_selected = self.front().0.screen.click(position);
                if was_selected { self.act(Action::Open) } else { None }
            }
            _ => None,
        }
    }

    pub(super) fn conclude(&mut self, outcome: Outcome) -> Option<Effect> {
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

    pub(super) fn tell(&mut self, text: &str) {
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
            Action::Suspend => return crate::platform::CAN_SUSPEND.then_some(Effect::Suspend),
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
