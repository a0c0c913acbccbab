//! Typing: the search line, the command line with its completions, and pickers.

use crossterm::event::{Event, KeyCode, KeyEvent};
use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Clear;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::clips::Clip;
use super::panes;
use super::screen::Subject;
use super::search::{Search, Searchable};
use super::state::State;
use super::widgets::{Column, List, Table, document, panel};
use crate::config::Action;
use crate::model::{OrderedBy, Text, printable};
use crate::report::{Document, Tone};
use crate::simulation::{Step, complete};

const MAX_ROWS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Namespace(Option<Text>),
    Context(Text),
    Grouping(Text),
    /// The start of a step, to be finished at the command line.
    Draft(String),
    Command(String),
    /// The pane at that position, narrowed to the subject.
    Pane(usize, Subject),
    Node(Text),
    Events(Subject),
    Copy(Clip),
}

pub enum Outcome {
    Continue,
    Close,
    /// For the screen underneath.
    Pass(Action),
    Search {
        text: String,
        done: bool,
    },
    Chosen(Choice),
}

#[derive(Clone)]
struct Item {
    label: String,
    about: String,
    choice: Choice,
}

impl Item {
    fn new(label: &impl ToString, about: &str, choice: Choice) -> Self {
        Self { label: label.to_string(), about: about.to_owned(), choice }
    }
}

enum Purpose {
    Search,
    Command { error: Option<String> },
    Pick { title: &'static str, items: Vec<Item> },
}

pub struct Overlay {
    purpose: Purpose,
    input: Input,
    list: List<String, Item>,
}

impl Overlay {
    fn new(purpose: Purpose, text: &str) -> Self {
        Self { purpose, input: Input::new(text.to_owned()), list: List::default() }
    }

    pub fn search(text: &str) -> Self {
        Self::new(Purpose::Search, text)
    }

    pub fn command(text: &str, error: Option<String>, state: &State) -> Self {
        let mut overlay = Self::new(Purpose::Command { error }, text);
        overlay.show(completions(text, state));
        overlay
    }

    fn pick(title: &'static str, items: impl IntoIterator<Item = Item>) -> Self {
        let items = items.into_iter().collect_vec();
        let mut overlay = Self::new(Purpose::Pick { title, items: items.clone() }, "");
        overlay.show(items);
        overlay
    }

    pub fn namespaces(state: &State) -> Self {
        let cluster = state.cluster();
        let overview = state.overview();
        let stuck = overview
            .iter()
            .flat_map(|overview| &overview.waiting)
            .flat_map(|waiting| std::iter::repeat_n(&waiting.id.key.namespace, waiting.stuck_count()))
            .counts();
        let declared = cluster.objects().namespaces.iter().map(|namespace| &namespace.metadata.name);
        let names = declared
            .chain(cluster.placed().namespaces())
            .chain(cluster.waiting_pods().map(|pod| pod.namespace()))
            .unique();
        let item = |name: &Text| {
            Item::new(
                name,
                &stuck.get(name).map(|stuck| format!("{stuck} stuck")).unwrap_or_default(),
                Choice::Namespace(Some(name.clone())),
            )
        };
        let items = names.ordered_by(|name| (!stuck.contains_key(name), *name)).map(item);
        Self::pick("Namespace", [Item::new(&"all namespaces", "", Choice::Namespace(None))].into_iter().chain(items))
    }

    pub fn contexts(names: &[Text], current: &Text) -> Self {
        let item =
            |name: &Text| Item::new(name, if name == current { "current" } else { "" }, Choice::Context(name.clone()));
        Self::pick("Context", names.iter().map(item))
    }

    /// The other places that have something on the subject.
    pub fn places(subject: &Subject, state: &State, current: Option<usize>) -> Self {
        let cluster = state.cluster();
        let others = panes::shown(cluster).iter().enumerate().filter(|(index, _)| Some(*index) != current);
        let panes = others.filter(|(_, pane)| (pane.open)().show_only(subject, cluster).is_some());
        let panes =
            panes.map(|(index, pane)| Item::new(&pane.title, pane.spec.help, Choice::Pane(index, subject.clone())));
        let node = match subject {
            Subject::Pod(key) => cluster.pod(key).and_then(|pod| pod.node.as_ref()),
            _ => subject.node(),
        };
        let node = node.map(|name| Item::new(&"Node", name, Choice::Node(name.clone())));
        let events = Item::new(&"Events", "", Choice::Events(subject.clone()));
        Self::pick("Go to", panes.chain(node).chain([events]))
    }

    pub fn clips(clips: Vec<Clip>) -> Self {
        let item = |clip: Clip| {
            Item::new(&clip.what, clip.text.lines().next().unwrap_or_default(), Choice::Copy(clip.clone()))
        };
        Self::pick("Copy", clips.into_iter().map(item))
    }

    pub fn groupings(names: Vec<Text>) -> Self {
        Self::pick("Group by", names.into_iter().map(|name| Item::new(&name, "", Choice::Grouping(name.clone()))))
    }

    /// Steps to try on what is selected.
    pub fn suggestions(subject: Option<&Subject>, state: &State) -> Self {
        let Some(subject) = subject else { return Self::command("", None, state) };
        let item = |(text, about): (String, &str)| {
            if text.ends_with(' ') {
                Item::new(&format!("{text}…"), about, Choice::Draft(text))
            } else {
                Item::new(&text, about, Choice::Command(text.clone()))
            }
        };
        Self::pick("What if", panes::steps_for(subject, state.cluster()).into_iter().map(item))
    }

    fn show(&mut self, items: Vec<Item>) {
        self.list.set(items.into_iter().map(|item| (item.label.clone(), item)));
        self.list.rewind();
    }

    pub fn paste(&mut self, text: &str, state: &State) -> Outcome {
        for character in printable(text.trim()).chars() {
            self.input.handle(InputRequest::InsertChar(character));
        }
        self.edited(state)
    }

    pub fn press(&mut self, key: KeyEvent, state: &State) -> Outcome {
        let text = self.input.value().to_owned();
        let movement = match key.code {
            KeyCode::Up | KeyCode::BackTab => Some(Action::Up),
            KeyCode::Down => Some(Action::Down),
            KeyCode::PageUp => Some(Action::PageUp),
            KeyCode::PageDown => Some(Action::PageDown),
            _ => None,
        };
        let selected = self.list.selected().map(|item| item.choice.clone());
        match (&self.purpose, key.code, movement) {
            (Purpose::Search, KeyCode::Esc, _) => Outcome::Search { text: String::new(), done: true },
            (Purpose::Search, KeyCode::Enter, _) => Outcome::Search { text, done: true },
            (Purpose::Search, _, Some(action)) => Outcome::Pass(action),
            (_, KeyCode::Esc, _) => Outcome::Close,
            (_, _, Some(action)) => {
                self.list.act(action);
                Outcome::Continue
            }
            // Enter takes a completion only if the user has gone to one.
            (Purpose::Command { .. }, KeyCode::Enter, _) if self.list.position() == 0 && !text.is_empty() => {
                Outcome::Chosen(Choice::Command(text))
            }
            (_, KeyCode::Enter | KeyCode::Tab, _) => selected.map_or(Outcome::Continue, Outcome::Chosen),
            _ if self.input.handle_event(&Event::Key(key)).is_some_and(|changed| changed.value) => self.edited(state),
            _ => Outcome::Continue,
        }
    }

    fn edited(&mut self, state: &State) -> Outcome {
        let text = self.input.value().to_owned();
        let items = match &mut self.purpose {
            Purpose::Search => return Outcome::Search { text, done: false },
            Purpose::Command { error } => {
                *error = None;
                completions(&text, state)
            }
            Purpose::Pick { items, .. } => {
                Search::new(&text).filter(items.iter().cloned(), |item| Searchable::new(&item.label, None))
            }
        };
        self.show(items);
        Outcome::Continue
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>, state: &State) {
        let [above, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
        let mut notes = Document::default();
        let (sign, title, help) = match &self.purpose {
            Purpose::Search => ("/", "", "fuzzy words, !not, label=value"),
            Purpose::Pick { title, .. } => (">", *title, "type to narrow, enter picks"),
            Purpose::Command { error } => {
                if let Some(error) = error {
                    notes.paragraph(Tone::Bad.on(printable(error)));
                }
                let verb = self.input.value().split_once(' ').map(|(verb, _)| verb);
                for form in Step::forms().filter(|form| Some(form.verb()) == verb) {
                    notes.labelled(Tone::Accent.on(form.usage), Tone::Dim.on(form.purpose));
                }
                (":", "What if (simulated only)", "tab completes, enter runs")
            }
        };
        self.draw_line(frame, bottom, state, sign, help);
        if title.is_empty() {
            return;
        }

        let note_lines = document(state, &notes, above.width.saturating_sub(4));
        let rows = if note_lines.is_empty() { self.list.len().max(1) } else { self.list.len() };
        let height = (note_lines.len() + rows.min(MAX_ROWS) + 2) as u16;
        let [_, area] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(above);
        frame.render_widget(Clear, area);
        let mut inner = panel(state, [Tone::Strong.on(title)]).focused().draw(frame, area);
        super::widgets::stack(frame, &mut inner, note_lines);
        let search = if sign == ">" { Search::new(self.input.value()) } else { Search::default() };
        let table = Table::new(state, &search, vec![Column::name("").up_to(65), Column::rest("", "")])
            .headless()
            .when_empty(if sign == ">" { "No match." } else { "" });
        table.draw(frame, inner, &mut self.list, |item| {
            vec![state.line(item.label.as_str()), state.paint_verbatim(Tone::Dim.on(&item.about)).into()]
        });
    }

    fn draw_line(&self, frame: &mut Frame<'_>, area: Rect, state: &State, sign: &str, help: &str) {
        frame.render_widget(Clear, area);
        let room = usize::from(area.width).saturating_sub(4);
        let scroll = self.input.visual_scroll(room);
        let shown: String = self.input.value().chars().skip(scroll).collect();
        if shown.len() + help.len() + 2 < room {
            frame.render_widget(state.line(Tone::Dim.on(format!("{help} "))).right_aligned(), area);
        }
        frame.render_widget(
            Line::from(vec![state.paint(Tone::Accent.on(format!(" {sign}"))), state.paint_verbatim(shown)]),
            area,
        );
        frame.set_cursor_position((area.x + 2 + self.input.visual_cursor().saturating_sub(scroll) as u16, area.y));
    }
}

fn completions(text: &str, state: &State) -> Vec<Item> {
    let cluster = state.what_if.active().map_or(state.cluster(), |scenario| scenario.cluster());
    let item = |line: String| {
        let about = Step::forms().find(|form| form.verb() == line.trim_end()).map_or("", |form| form.purpose);
        let spaced = if line.ends_with([' ', '=', '/']) { line.clone() } else { format!("{line} ") };
        Item::new(&line, about, Choice::Draft(spaced))
    };
    complete(text, cluster).into_iter().map(item).collect()
}
