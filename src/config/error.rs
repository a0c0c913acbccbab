//! What is wrong with a config or theme file, in words that say how to mend it.

use std::path::Path;

use serde::de::DeserializeOwned;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) String);

impl Error {
    pub(super) fn in_file(self, path: &Path) -> Self {
        Self(format!("{}: {}", path.display(), self.0))
    }
}

pub(super) fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    toml::from_str(text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map(|before| format!("line {}: ", before.matches('\n').count() + 1));
        Error(format!("{}{}", line.unwrap_or_default(), error.message()))
    })
}

/// The end of an error about a word that isn't among the `known`.
pub(super) fn suggest<'a>(word: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match known
        .clone()
        .min_by_key(|name| strsim::osa_distance(word, name))
        .filter(|name| strsim::osa_distance(word, name) <= 2)
    {
        Some(name) => format!("did you mean {name}?"),
        None => format!("use one of {}", known.collect::<Vec<_>>().join(", ")),
    }
}
