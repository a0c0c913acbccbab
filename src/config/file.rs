//! The config file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::Deserialize;

use super::error::{Error, parse_toml, suggest};
use super::keys::Keymap;
use super::pane::PaneSpec;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    theme: Option<String>,
    ascii: bool,
    mouse: Option<bool>,
    keys: BTreeMap<String, Vec<String>>,
    columns: BTreeMap<String, Vec<String>>,
}

#[derive(Debug)]
pub struct Config {
    /// `None` follows the terminal's background.
    pub theme: Option<String>,
    pub ascii: bool,
    pub mouse: bool,
    pub keymap: Keymap,
    columns: BTreeMap<String, Vec<String>>,
}

/// `$XDG_CONFIG_HOME/unpend`, also on macOS, where terminal programs keep their settings there too.
pub fn directory() -> Option<PathBuf> {
    etcetera::choose_base_strategy().ok().map(|base| base.config_dir().join("unpend"))
}

impl Config {
    /// A file that is named must exist; the default one need not.
    pub fn load(named: Option<&Path>, panes: &[PaneSpec]) -> Result<Self, Error> {
        let default = || directory().map(|directory| directory.join("config.toml")).filter(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or_else(default) else { return Self::parse("", panes) };
        let text = std::fs::read_to_string(&path).map_err(|error| Error(error.to_string()));
        text.and_then(|text| Self::parse(&text, panes)).map_err(|error| error.in_file(&path))
    }

    pub fn parse(text: &str, panes: &[PaneSpec]) -> Result<Self, Error> {
        let file: File = parse_toml(text)?;
        let tables = panes.iter().flat_map(|pane| pane.tables);
        for (table, names) in &file.columns {
            let Some(known) = tables.clone().find(|known| known.name == table) else {
                let advice = suggest(table, tables.map(|known| known.name));
                return Err(Error(format!("[columns] has no table {table}; {advice}")));
            };
            if let Some(name) = names.iter().find(|name| !known.columns.contains(&name.as_str())) {
                let advice = suggest(name, known.columns.iter().copied());
                return Err(Error(format!("[columns] {table} has no column {name}; {advice}")));
            }
        }
        Ok(Self {
            theme: file.theme,
            ascii: file.ascii,
            mouse: file.mouse.unwrap_or(true),
            keymap: Keymap::new(&file.keys, panes)?,
            columns: file.columns,
        })
    }

    /// The columns that the user chose for a table, in their order.
    pub fn columns(&self, table: &str) -> Option<&[String]> {
        self.columns.get(table).map(Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Action, TableSpec};

    const NODES: PaneSpec = PaneSpec {
        name: "nodes",
        key: "2",
        help: "",
        tables: &[TableSpec { name: "nodes", columns: &["cpu", "memory"] }],
    };

    #[test]
    fn a_new_pane_takes_no_key_that_the_user_has_bound() {
        let keymap = Config::parse("[keys]\nquit = ['2']", &[NODES]).unwrap().keymap;
        assert_eq!(keymap.action(crossterm::event::KeyCode::Char('2').into()), Some(Action::Quit));
        assert_eq!(keymap.key(Action::Pane("nodes")), "(unbound)");
    }

    #[test]
    fn a_new_action_takes_no_key_that_the_user_has_bound() {
        let text = "[keys]\nopen = ['o']\nreset = ['x']\nsort = ['e']\nundo = ['ctrl-z']";
        let keymap = Config::parse(text, &[NODES]).unwrap().keymap;
        let old = [Action::Open, Action::Reset, Action::Sort, Action::Undo].map(|action| keymap.key(action));
        assert_eq!(old, ["o", "x", "e", "ctrl-z"]);
        for action in [Action::GoTo, Action::CopyPart, Action::Events, Action::Suspend] {
            assert!(!keymap.is_bound(action));
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, error) in [
            (
                "ascii = true\nthem = 'dark'",
                "line 2: unknown field `them`, expected one of `theme`, `ascii`, `mouse`, `keys`, `columns`",
            ),
            ("[keys]\nserch = ['s']", "[keys] has no action serch; did you mean search?"),
            (
                "[keys]\nsearch = ['hyper-x']",
                "[keys] search: \"hyper-x\" is not a key such as x, X, ctrl-x, enter or f1",
            ),
            ("[keys]\nsearch = ['s']", "[keys] s is bound to both search and sort; give one of them another key"),
            ("[columns]\nnodes = ['memmory']", "[columns] nodes has no column memmory; did you mean memory?"),
        ] {
            assert_eq!(Config::parse(text, &[NODES]).unwrap_err().to_string(), error);
        }
    }
}
