//! One entry of the catalogue of causes.

use std::fmt::Display;

use crate::fixes::{Check, NextStep};

#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    /// Stable.
    pub code: &'static str,
    pub meaning: &'static str,
    /// In the imperative. `{name|words}` stands for a particular, and for the words where that isn't known.
    pub step_template: &'static str,
}

pub type Particulars<'a> = [(&'static str, &'a dyn Display)];

impl Entry {
    pub fn next_step(&self, particulars: &Particulars<'_>) -> String {
        let mut parts = self.step_template.split('{');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (slot, rest) = part.split_once('}').unwrap_or((part, ""));
            let (name, words) = slot.split_once('|').unwrap_or((slot, slot));
            let known = particulars.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string());
            text += known.as_deref().filter(|value| !value.is_empty()).unwrap_or(words);
            text += rest;
        }
        text
    }

    pub fn step(&self, check: Check, particulars: &Particulars<'_>) -> NextStep {
        NextStep::new(&self.next_step(particulars), check)
    }
}

/// Phrases of another program's messages, in lower case, with the entry that they mean and its headline.
pub type Signs = [(&'static [&'static str], &'static Entry, &'static str)];

/// The first row of which the message has a phrase.
pub fn classify(message: &str, signs: &Signs) -> Option<(&'static Entry, &'static str)> {
    let message = message.to_lowercase();
    let row = signs.iter().find(|(phrases, ..)| phrases.iter().any(|phrase| message.contains(phrase)));
    row.map(|(_, entry, headline)| (*entry, *headline))
}

/// Declares a file's entries, each with its code, its meaning and its next step, and `ENTRIES` with all of them.
macro_rules! entries {
    ($($visibility:vis $name:ident = $code:literal, $meaning:literal, $step:literal;)*) => {
        $($visibility const $name: Entry = Entry { code: $code, meaning: $meaning, step_template: $step };)*
        pub const ENTRIES: &[Entry] = &[$($name),*];
    };
}

pub(super) use entries;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_particular_is_never_read_as_a_slot() {
        let entry = Entry { code: "", meaning: "", step_template: "Create {name|it} in {place|its namespace}" };
        assert_eq!(entry.next_step(&[]), "Create it in its namespace");
        assert_eq!(entry.next_step(&[("name", &"{place|x}"), ("place", &"shop")]), "Create {place|x} in shop");
    }
}
