//! The user's settings for the dashboard: theme, keys and columns.

mod colour;
mod keys;
mod theme;

pub use colour::Depth;
pub use keys::{Action, Keymap};
pub use theme::Theme;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The columns that `[columns]` may list for each table. The first column of a table is always shown.
const COLUMNS: [(&str, &[&str]); 5] = [
    ("pending", &["pods", "waiting", "cause"]),
    ("nodes", &["cpu", "memory", "pods", "extended", "pool", "zone", "notes"]),
    ("node-pods", &["cpu", "memory", "qos", "priority", "eviction"]),
    ("taints", &["pods", "taints", "notes"]),
    ("spread", &["pods", "domains", "skew", "notes"]),
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn in_file(self, path: &Path) -> Self {
        Self(format!("{}: {}", path.display(), self.0))
    }
}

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

fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    toml::from_str(text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map(|before| format!("line {}: ", before.matches('\n').count() + 1));
        Error(format!("{}{}", line.unwrap_or_default(), error.message()))
    })
}

/// The end of an error about a word that isn't among the `known`.
fn suggest<'a>(word: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match known
        .clone()
        .min_by_key(|name| strsim::osa_distance(word, name))
        .filter(|name| strsim::osa_distance(word, name) <= 2)
    {
        Some(name) => format!("did you mean {name}?"),
        None => format!("use one of {}", known.collect::<Vec<_>>().join(", ")),
    }
}

impl Config {
    /// A file that is named must exist; the default one need not.
    pub fn load(named: Option<&Path>) -> Result<Self, Error> {
        let default = || directory().map(|directory| directory.join("config.toml")).filter(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or_else(default) else { return Self::parse("") };
        let text = std::fs::read_to_string(&path).map_err(|error| Error(error.to_string()));
        text.and_then(|text| Self::parse(&text)).map_err(|error| error.in_file(&path))
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        let file: File = parse_toml(text)?;
        for (table, names) in &file.columns {
            let Some((_, known)) = COLUMNS.iter().find(|(known, _)| known == table) else {
                return Err(Error(format!(
                    "[columns] has no table {table}; {}",
                    suggest(table, COLUMNS.iter().map(|(name, _)| *name))
                )));
            };
            if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
                return Err(Error(format!(
                    "[columns] {table} has no column {name}; {}",
                    suggest(name, known.iter().copied())
                )));
            }
        }
        Ok(Self {
            theme: file.theme,
            ascii: file.ascii,
            mouse: file.mouse.unwrap_or(true),
            keymap: Keymap::new(&file.keys)?,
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
            assert_eq!(Config::parse(text).unwrap_err().to_string(), error);
        }
    }
}
