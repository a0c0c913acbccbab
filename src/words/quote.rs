//! Other programs' messages: quoted, cut down to their gist, or put in plainer words.

use itertools::Itertools;

use super::grammar::{count, sentence};
use crate::engine::parse_histogram;

/// Autoscalers and container runtimes can go on for pages.
const MAX_QUOTED_CHARS: usize = 320;

/// One sentence: the lead, and the message if there is one.
pub fn after(lead: &str, message: &str) -> String {
    match message.char_indices().nth(MAX_QUOTED_CHARS) {
        // The cause is at the end of a chain of wrapped errors.
        Some(_) => {
            let at = |chars: usize| message.char_indices().nth(chars).map_or(message.len(), |(index, _)| index);
            let tail = at(message.chars().count() - MAX_QUOTED_CHARS / 2);
            sentence(&format!("{lead}: {} … {}", &message[..at(MAX_QUOTED_CHARS / 2)], &message[tail..]))
        }
        None if message.is_empty() => sentence(lead),
        None => sentence(&format!("{lead}: {message}")),
    }
}

/// The end of a chain of wrapped errors, which is where the cause is.
pub fn gist(message: &str) -> &str {
    const MIN_CHARS: usize = 16;

    let tails = message.rmatch_indices(": ").map(|(index, separator)| &message[index + separator.len()..]);
    tails.chain([message]).find(|tail| tail.len() >= MIN_CHARS).unwrap_or(message).trim_end_matches('.')
}

/// The meaning of the first phrase in the table that the message has, in any case.
pub fn meaning(message: &str, table: &[(&str, &'static str)]) -> Option<&'static str> {
    let message = message.to_lowercase();
    table.iter().find(|(phrase, _)| message.contains(phrase)).map(|(_, meaning)| *meaning)
}

/// A filter's reason, as the state of a node.
pub fn plain_reason(reason: &str) -> Option<String> {
    const PLAIN: [(&str, &str); 15] = [
        ("taint(s)", "tainted"),
        ("were unschedulable", "cordoned"),
        ("pod's node affinity", "without its labels"),
        ("didn't satisfy plugin(s)", "that it isn't meant for"),
        ("too many pods", "at the pod limit"),
        ("free ports", "with its host port taken"),
        ("volume node affinity", "away from its disk"),
        ("persistentvolume's node affinity", "away from its disk"),
        ("volume zone", "away from its disk"),
        ("max volume count", "at the volume limit"),
        ("(missing required label)", "without its spread's label"),
        ("topology spread", "against its spread"),
        ("existing pods anti-affinity", "with pods that repel it"),
        ("pod anti-affinity", "with pods that it avoids"),
        ("pod affinity rules", "without the pods it must be near"),
    ];
    let tainted = || {
        let (taint, _) = reason.split_once("taint {")?.1.split_once('}')?;
        Some(format!("tainted {}", taint.replace(": ", "=").trim_end_matches('=')))
    };
    let lacking = reason.strip_prefix("Insufficient ").map(|resource| format!("short of {resource}"));
    lacking.or_else(tainted).or_else(|| meaning(reason, &PLAIN).map(str::to_owned))
}

/// The scheduler's message in plainer words, the most common reason first.
pub fn decoded(message: &str) -> String {
    let Some((_, entries)) = parse_histogram(message).filter(|(_, entries)| !entries.is_empty()) else {
        return message.to_owned();
    };
    let plain = |(nodes, reason): (usize, &str)| match plain_reason(reason) {
        Some(plain) => format!("{} {plain}", count(nodes, "node")),
        None if entries.len() == 1 => reason.to_owned(),
        None => format!("{nodes} {reason}"),
    };
    entries.iter().copied().sorted_by_key(|(nodes, _)| std::cmp::Reverse(*nodes)).map(plain).join(", ")
}

/// What stands between `lead` and `end`.
pub fn between<'a>(message: &'a str, lead: &str, end: &str) -> Option<&'a str> {
    Some(message.split_once(lead)?.1.split_once(end)?.0)
}

/// The word after `lead`, without quotes or punctuation.
pub fn word_after<'a>(message: &'a str, lead: &str) -> Option<&'a str> {
    Some(message.split_once(lead)?.1.split_whitespace().next()?.trim_matches(['"', '\'', ',', ':', ';', '.']))
}

/// Without what gRPC and the kubelet put before a runtime's or a driver's error, which could use up the quote.
pub fn without_wrappers(message: &str) -> &str {
    let inner = message.rsplit_once(" desc = ").map_or(message, |(_, inner)| inner);
    inner.split_once("for sandbox \"").and_then(|(_, rest)| rest.split_once("\": ")).map_or(inner, |(_, error)| error)
}
