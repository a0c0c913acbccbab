//! The search line: fuzzy words, `!words` to exclude, and label selectors.

use std::cmp::Reverse;

use foldhash::HashSet;
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::clangd::ClangdMatcher;

use crate::model::{LabelSelector, Labels, OrderedBy, Requirement};

#[derive(Clone, Default, PartialEq)]
pub struct Search {
    text: String,
    /// In lower case.
    words: Vec<String>,
    excluded: Vec<String>,
    rules: Vec<Requirement>,
    only: Option<Only>,
}

/// What the user came from another pane to see.
#[derive(Clone, PartialEq)]
struct Only {
    title: String,
    names: HashSet<String>,
}

fn find(text: &str, word: &str) -> Option<usize> {
    text.as_bytes().windows(word.len().max(1)).position(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}

fn matcher() -> ClangdMatcher {
    ClangdMatcher::default().ignore_case()
}

impl Search {
    pub fn new(text: &str) -> Self {
        let mut search = Self { text: text.to_owned(), ..Self::default() };
        if let Some(rules) = text.strip_prefix("-l") {
            search.rules = LabelSelector::read_loosely(rules).match_expressions;
            return search;
        }
        for word in text.split_whitespace() {
            match word.strip_prefix('!') {
                _ if word.contains('=') => search.rules.extend(LabelSelector::read_loosely(word).match_expressions),
                Some("") => {}
                Some(word) => search.excluded.push(word.to_lowercase()),
                None => search.words.push(word.to_lowercase()),
            }
        }
        search
    }

    /// For the rows that have one of these names as a whole word.
    pub fn exactly(title: String, names: impl IntoIterator<Item = String>) -> Self {
        Self { only: Some(Only { title, names: names.into_iter().collect() }), ..Self::default() }
    }

    /// The title of an exact search.
    pub fn only(&self) -> Option<&str> {
        self.only.as_ref().map(|only| only.title.as_str())
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.excluded.is_empty() && self.rules.is_empty() && self.only.is_none()
    }

    /// A key may leave out its prefix, so `zone=a` works.
    fn admits(&self, labels: Option<&Labels>) -> bool {
        let value = |key: &str| {
            let short = || {
                labels?
                    .iter()
                    .find(|(full, _)| full.strip_suffix(key).is_some_and(|prefix| prefix.ends_with('/')))
                    .map(|(_, value)| value)
            };
            labels?.get(key).or_else(short)
        };
        self.rules.iter().all(|rule| rule.accepts(value(&rule.key)))
    }

    /// The items that contain the words in `name` or `more`, in their order. If there are none: those whose name
    /// matches fuzzily, the best first.
    pub fn filter<'l, T>(&self, items: impl IntoIterator<Item = T>, describe: impl Fn(&T) -> Searchable<'l>) -> Vec<T> {
        if self.is_empty() {
            return items.into_iter().collect();
        }
        if let Some(Only { names, .. }) = &self.only {
            let is_named = |text: &str| {
                text.split([' ', ',', ':', ';', '(', ')']).any(|word| names.contains(word.trim_end_matches('.')))
            };
            let is_meant = |about: Searchable<'_>| is_named(&about.name) || is_named(&about.more);
            return items.into_iter().filter(|item| is_meant(describe(item))).collect();
        }
        let has = |about: &Searchable<'_>, word: &String| {
            find(&about.name, word).or_else(|| find(&about.more, word)).is_some()
        };
        let described = items.into_iter().map(|item| (describe(&item), item));
        let admitted = described
            .filter(|(about, _)| self.admits(about.labels) && !self.excluded.iter().any(|word| has(about, word)));
        let (exact, others): (Vec<_>, Vec<_>) =
            admitted.partition(|(about, _)| self.words.iter().all(|word| has(about, word)));
        if !exact.is_empty() {
            return exact.into_iter().map(|(_, item)| item).collect();
        }
        let matcher = matcher();
        let score = |about: &Searchable<'_>| {
            self.words.iter().map(|word| matcher.fuzzy_match(&about.name, word)).sum::<Option<i64>>()
        };
        let scored = others.into_iter().filter_map(|(about, item)| Some((score(&about)?, item)));
        scored.ordered_by(|(score, _)| Reverse(*score)).map(|(_, item)| item).collect()
    }

    /// For lists too long to describe row by row: only words and excluded words count, and `contains` looks for one.
    pub fn filter_in_order<T>(
        &self,
        items: impl Iterator<Item = T>,
        contains: impl Fn(&T, &str) -> bool,
    ) -> impl Iterator<Item = T> {
        items.filter(move |item| {
            self.words.iter().all(|word| contains(item, word)) && !self.excluded.iter().any(|word| contains(item, word))
        })
    }

    /// The positions of the characters to highlight. Only names are matched fuzzily.
    pub fn matched(&self, text: &str, is_name: bool) -> Vec<usize> {
        let of_word = |word: &String| match find(text, word).and_then(|index| text.get(..index)) {
            Some(before) => (before.chars().count()..).take(word.chars().count()).collect(),
            None if is_name => matcher().fuzzy_indices(text, word).map(|(_, positions)| positions).unwrap_or_default(),
            None => Vec::new(),
        };
        self.words.iter().flat_map(of_word).collect()
    }
}

/// What a search sees of a row.
pub struct Searchable<'a> {
    pub name: String,
    pub more: String,
    pub labels: Option<&'a Labels>,
}

impl<'a> Searchable<'a> {
    pub fn new(name: &impl ToString, labels: Option<&'a Labels>) -> Self {
        Self { name: name.to_string(), more: String::new(), labels }
    }

    pub fn and(self, more: String) -> Self {
        Self { more, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<&'static str> {
        let zone = |name: &str| Labels::from_iter([("topology.kubernetes.io/zone".into(), name.into())]);
        let rows =
            [("shop/checkout", zone("a")), ("shop/cache-keeper-out", zone("b")), ("ml/trainer", Labels::default())];
        Search::new(text)
            .filter(&rows, |(name, labels)| Searchable::new(name, Some(labels)))
            .into_iter()
            .map(|(name, _)| *name)
            .collect()
    }

    #[test]
    fn exact_matches_crowd_out_fuzzy_ones() {
        assert_eq!(found("CHECK"), ["shop/checkout"]);
        assert_eq!(found("trnr"), ["ml/trainer"]);
        assert_eq!(found("shop !cache"), ["shop/checkout"]);
    }

    #[test]
    fn selectors_work_with_short_keys() {
        assert_eq!(found("zone=b"), ["shop/cache-keeper-out"]);
        assert_eq!(found("shop zone!=b"), ["shop/checkout"]);
        assert_eq!(found("-l zone in (a, b),!gpu"), ["shop/checkout", "shop/cache-keeper-out"]);
        assert_eq!(found("-l !zone"), ["ml/trainer"]);
    }
}
