//! Counts, lists and sentences.

use std::fmt::Display;

use itertools::Itertools;

use crate::cluster::NodeSet;
use crate::model::HOSTNAME_LABEL;

/// `1 pod`, `2 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `1st`, `12th`.
pub fn ordinal(number: usize) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

/// Picks the verb form that goes with `number`.
pub fn agree<'a>(number: usize, one: &'a str, several: &'a str) -> &'a str {
    if number == 1 { one } else { several }
}

/// `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter().map(|item| item.to_string()).collect_vec();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// `a, b and 7 more`, with `max` items named.
pub fn some(items: impl IntoIterator<Item = impl Display>, max: usize) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(max).map(|item| item.to_string()).collect_vec();
    let more = Some(items.count()).filter(|more| *more > 0).map(|more| format!("{more} more"));
    list(named.into_iter().chain(more))
}

/// By name if they are few, else by number.
pub fn nodes(set: &NodeSet) -> String {
    if set.count == set.names.len() && set.count > 0 { list(&set.names) } else { count(set.count, "node") }
}

/// What one value of a topology key is called: `node`, `zone`, or the key itself.
pub fn domain(topology_key: &str) -> &str {
    match topology_key.rsplit('/').next() {
        _ if topology_key == HOSTNAME_LABEL => "node",
        Some(word @ ("zone" | "region")) => word,
        _ => topology_key,
    }
}

/// Ends with a full stop, whatever a quoted message ended with.
pub fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches(['.', ' ', ';']))
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
