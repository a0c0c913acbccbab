//! A cause in words.

use super::grammar::{capitalised, sentence};

/// One cause at two lengths.
pub struct Wording {
    /// For a table row, which may cut it at about 45 columns: the most important words first, in lower case.
    pub headline: String,
    pub story: String,
}

impl Wording {
    pub fn new(headline: impl Into<String>, story: impl Into<String>) -> Self {
        Self { headline: headline.into(), story: story.into() }
    }

    /// For a cause that needs no more than its headline.
    pub fn plain(headline: impl Into<String>) -> Self {
        let headline = headline.into();
        Self { story: sentence(&capitalised(&headline)), headline }
    }

    pub fn then(self, sentence: impl AsRef<str>) -> Self {
        Self { story: format!("{} {}", self.story, sentence.as_ref()), ..self }
    }

    pub fn then_some(self, sentence: Option<impl AsRef<str>>) -> Self {
        sentence.into_iter().fold(self, Self::then)
    }
}
