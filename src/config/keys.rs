//! The one table of actions, which drives the keys, the footer and the help.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::error::{Error, suggest};
use super::pane::PaneSpec;

/// An action as the user meets it.
#[derive(Clone, Debug)]
struct Row {
    action: Action,
    name: &'static str,
    defaults: Vec<&'static str>,
    help: &'static str,
}

/// Each row is an action, its name in the config file, its default keys, and what the help says.
macro_rules! actions {
    ($($action:ident $name:literal [$($key:literal)*] $help:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action {
            $($action,)*
            /// Shows the pane of that name.
            Pane(&'static str),
        }

        fn own_rows() -> Vec<Row> {
            vec![$(Row { action: Action::$action, name: $name, defaults: vec![$($key),*], help: $help },)*]
        }
    };
}

// In k9s, r, c, u, ctrl-d and ctrl-k really drain, cordon and delete. They stay unbound, so that no one learns them as
// harmless.
actions! {
    Up "up" ["up" "k"] "up",
    Down "down" ["down" "j"] "down",
    Left "left" ["left" "h"] "fold, or go left",
    Right "right" ["right" "l"] "unfold, or go right",
    PageUp "page-up" ["pageup"] "a page up",
    PageDown "page-down" ["pagedown"] "a page down",
    Top "top" ["g" "home"] "to the top",
    Bottom "bottom" ["G" "end"] "to the bottom",
    Open "open" ["enter"] "open the selection",
    Back "back" ["esc"] "back, or clear search",
    NextPane "next-pane" ["tab"] "next pane",
    PreviousPane "previous-pane" ["backtab"] "previous pane",
    Search "search" ["/"] "search: fuzzy, k=v, !not",
    Command "command" [":"] "type a what-if step",
    Namespace "namespace" ["n"] "pick a namespace",
    Context "context" ["C"] "switch context",
    Sort "sort" ["s"] "next sort order",
    GroupBy "group-by" ["b"] "group by label or cause",
    View "view" ["v"] "the pane's other view",
    Fixes "fixes" ["f"] "fixes for this",
    Events "events" ["e"] "events of this",
    GoTo "go-to" ["o"] "this in another pane",
    Simulate "simulate" ["w"] "what-if on this",
    Undo "undo" ["z"] "undo a what-if step",
    Redo "redo" ["Z"] "redo it",
    Reset "reset" ["X"] "clear the what-if",
    Replay "replay" ["R"] "replay on fresh data",
    Mirror "show-simulated" ["m"] "show it in all panes",
    Copy "copy" ["y"] "copy an incident note",
    SaveNote "save-note" ["Y"] "save that note",
    CopyPart "copy-part" ["x"] "copy a name or command",
    Snapshot "snapshot" ["S"] "save a snapshot",
    Pause "pause" ["p"] "pause or resume",
    LogIn "log-in" ["L"] "log in again",
    Suspend "suspend" ["ctrl-z"] "suspend, until fg",
    Help "help" ["?"] "this help",
    Quit "quit" ["q" "ctrl-c"] "quit",
}

impl Action {
    /// Whether a config file may be older than it, and so use its key for something else.
    fn yields_its_key(self) -> bool {
        matches!(self, Self::Pane(_) | Self::Events | Self::GoTo | Self::CopyPart | Self::Suspend)
    }
}

/// A key press with Shift folded into its character, which is how terminals differ least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key(KeyCode, KeyModifiers);

impl Key {
    fn of(event: KeyEvent) -> Self {
        let unshifted = event.modifiers - KeyModifiers::SHIFT;
        match (event.code, event.modifiers.contains(KeyModifiers::SHIFT)) {
            (KeyCode::Char(letter), true) => Self(KeyCode::Char(letter.to_ascii_uppercase()), unshifted),
            (KeyCode::Tab, true) | (KeyCode::BackTab, _) => Self(KeyCode::BackTab, unshifted),
            (code, _) => Self(code, event.modifiers),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(character) => Some(Self(KeyCode::Char(character), KeyModifiers::NONE)),
            Err(_) => {
                crokey::parse(text).ok().filter(|keys| keys.is_ansi_compatible()).map(|keys| Self::of(keys.into()))
            }
        }
    }
}

#[derive(Debug)]
pub struct Keymap {
    rows: Vec<Row>,
    /// Each key with its spelling.
    bindings: Vec<(Key, String, Action)>,
}

/// In the order of the help page.
fn rows(panes: &[PaneSpec]) -> Vec<Row> {
    let mut rows = own_rows();
    let place = rows.iter().take_while(|row| row.action != Action::NextPane).count();
    let row = |pane: &PaneSpec| Row {
        action: Action::Pane(pane.name),
        name: pane.name,
        defaults: vec![pane.key],
        help: pane.help,
    };
    rows.splice(place..place, panes.iter().map(row));
    rows
}

impl Keymap {
    /// An action that `overrides` names loses its default keys.
    pub(super) fn new(overrides: &BTreeMap<String, Vec<String>>, panes: &[PaneSpec]) -> Result<Self, Error> {
        let rows = rows(panes);
        let names = rows.iter().map(|row| row.name);
        if let Some(unknown) = overrides.keys().find(|name| !names.clone().any(|known| known == *name)) {
            return Err(Error(format!("[keys] has no action {unknown}; {}", suggest(unknown, names))));
        }
        let is_users = |key: Key| overrides.values().flatten().any(|text| Key::parse(text) == Some(key));
        let mut bound: Vec<(Key, &str, &Row)> = Vec::new();
        for row in &rows {
            let Row { name, action, .. } = row;
            let own = overrides.get(*name);
            let texts = own.map_or_else(|| row.defaults.clone(), |own| own.iter().map(String::as_str).collect());
            for text in texts {
                let key = Key::parse(text).ok_or_else(|| {
                    Error(format!("[keys] {name}: \"{text}\" is not a key such as x, X, ctrl-x, enter or f1"))
                })?;
                if action.yields_its_key() && own.is_none() && is_users(key) {
                    continue;
                }
                if let Some((.., other)) = bound.iter().find(|(taken, _, by)| *taken == key && by.action != *action) {
                    let other = other.name;
                    return Err(Error(format!(
                        "[keys] {text} is bound to both {other} and {name}; give one of them another key"
                    )));
                }
                bound.push((key, text, row));
            }
        }
        let bindings = bound.into_iter().map(|(key, text, row)| (key, text.to_owned(), row.action)).collect();
        Ok(Self { rows, bindings })
    }

    /// Each with its line of help.
    pub fn actions(&self) -> impl Iterator<Item = (Action, &'static str)> {
        self.rows.iter().map(|row| (row.action, row.help))
    }

    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        self.bindings.iter().find(|(key, ..)| *key == Key::of(event)).map(|(.., action)| *action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = &str> {
        self.bindings.iter().filter(move |(.., bound)| *bound == action).map(|(_, text, _)| text.as_str())
    }

    pub fn is_bound(&self, action: Action) -> bool {
        self.keys(action).next().is_some()
    }

    /// The key to name in a hint.
    pub fn key(&self, action: Action) -> &str {
        match self.keys(action).next() {
            Some("left") => "←",
            Some("right") => "→",
            key => key.unwrap_or("(unbound)"),
        }
    }
}
