//! The one table of actions, which drives the keys, the footer and the help.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{Error, suggest};

/// Each row is an action, its name in the config file, its default keys, and what the help says.
macro_rules! actions {
    ($($action:ident $name:literal [$($key:literal)*] $help:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($action,)* }

        const ACTIONS: &[(Action, &str, &[&str], &str)] = &[$((Action::$action, $name, &[$($key),*], $help),)*];
    };
}

// In k9s, r, c, u, ctrl-d and ctrl-k really drain, cordon and delete. They stay unbound, so that no one learns them as harmless.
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
    Pending "pending" ["1"] "Pending pods",
    Nodes "nodes" ["2"] "Nodes and their usage",
    Taints "taints" ["3"] "Taints by workload",
    Spread "spread" ["4"] "Spread over zones",
    WhatIf "what-if" ["5"] "What-if simulations",
    Risks "risks" ["6"] "Risks ahead",
    NextPane "next-pane" ["tab"] "next pane",
    PreviousPane "previous-pane" ["backtab"] "previous pane",
    Search "search" ["/"] "search: fuzzy, k=v, !not",
    Command "command" [":"] "type a what-if step",
    Namespace "namespace" ["n"] "pick a namespace",
    Context "context" ["C"] "switch context",
    Sort "sort" ["s"] "next sort order",
    GroupBy "group-by" ["b"] "group by a label",
    View "view" ["v"] "the pane's other view",
    Fixes "fixes" ["f"] "fixes for this",
    Simulate "simulate" ["w"] "what-if on this",
    Undo "undo" ["z"] "undo a what-if step",
    Redo "redo" ["Z"] "redo it",
    Reset "reset" ["X"] "clear the what-if",
    Replay "replay" ["R"] "replay on fresh data",
    Mirror "show-simulated" ["m"] "show it in all panes",
    Copy "copy" ["y"] "copy an incident note",
    SaveNote "save-note" ["Y"] "save that note",
    Snapshot "snapshot" ["S"] "save a snapshot",
    Pause "pause" ["p"] "pause or resume",
    LogIn "log-in" ["L"] "log in again",
    Help "help" ["?"] "this help",
    Quit "quit" ["q" "ctrl-c"] "quit",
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
pub struct Keymap(Vec<(Key, String, Action)>);

impl Keymap {
    /// An action that `overrides` names loses its default keys.
    pub(super) fn new(overrides: &BTreeMap<String, Vec<String>>) -> Result<Self, Error> {
        let names = ACTIONS.iter().map(|(_, name, ..)| *name);
        if let Some(unknown) = overrides.keys().find(|name| !names.clone().any(|known| known == *name)) {
            return Err(Error(format!("[keys] has no action {unknown}; {}", suggest(unknown, names))));
        }
        let mut bindings: Vec<(Key, String, Action)> = Vec::new();
        for &(action, name, defaults, _) in ACTIONS {
            for text in
                overrides.get(name).map_or_else(|| defaults.to_vec(), |own| own.iter().map(String::as_str).collect())
            {
                let key = Key::parse(text).ok_or_else(|| {
                    Error(format!("[keys] {name}: \"{text}\" is not a key such as x, X, ctrl-x, enter or f1"))
                })?;
                if let Some((.., other)) = bindings.iter().find(|(bound, _, other)| *bound == key && *other != action) {
                    return Err(Error(format!(
                        "[keys] {text} is bound to both {} and {name}; give one of them another key",
                        other.name()
                    )));
                }
                bindings.push((key, text.to_owned(), action));
            }
        }
        Ok(Self(bindings))
    }

    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        self.0.iter().find(|(key, ..)| *key == Key::of(event)).map(|(.., action)| *action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(.., bound)| *bound == action).map(|(_, text, _)| text.as_str())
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

impl Action {
    /// Each with its line of help.
    pub fn all() -> impl Iterator<Item = (Self, &'static str)> {
        ACTIONS.iter().map(|(action, _, _, help)| (*action, *help))
    }

    pub fn name(self) -> &'static str {
        ACTIONS[self as usize].1
    }
}
