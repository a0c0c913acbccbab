//! Cutting text into words, and telling the public ones from all others.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::model::Quantity;

/// Ordinals, counts and ports stay. Longer numbers, such as account ids, don't, even with dashes or dots in them.
pub const MAX_PUBLIC_DIGITS: usize = 5;
/// A version has three groups of digits, and an IPv4 address four.
const MAX_PUBLIC_GROUPS: usize = 3;
/// A host port on it clashes with the same port on any other address.
const EVERY_ADDRESS: &str = "0.0.0.0";
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];
const MAC_GROUPS: [usize; 6] = [2; 6];

/// Those of the labels that the scheduler knows and of the messages that unpend reads, in any case.
static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("public_words.txt").split_whitespace().collect());
/// The API's fields, kinds, constants and reasons, as they are spelled.
static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("public_names.txt").split_whitespace().collect());

pub fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_uuid(word: &str) -> bool {
    hex_groups(word, &UUID_GROUPS) == Some(word.len())
}

pub fn is_private(part: &str) -> bool {
    if is_number(part) {
        return part.trim_start_matches('0').len() > MAX_PUBLIC_DIGITS;
    }
    if part == EVERY_ADDRESS {
        return false;
    }
    if part.split(['-', '.']).all(is_number) {
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        return digits > MAX_PUBLIC_DIGITS || part.split(['-', '.']).count() > MAX_PUBLIC_GROUPS;
    }
    let is_amount = || is_number(part.trim_end_matches(char::is_alphabetic)) && part.parse::<Quantity>().is_ok();
    let is_listed = || NAMES.contains(part) || WORDS.contains(part.to_lowercase().as_str());
    !part.chars().all(is_separator) && !is_listed() && !is_amount()
}

/// An emoji or an accent of its own says as much as a letter does.
fn is_separator(c: char) -> bool {
    c.is_ascii() && !c.is_ascii_alphanumeric()
}

/// Knows where a number is an ordinal, and not the end of an address.
#[derive(Default)]
pub struct Splitter {
    /// The numbers with which the names of workloads end.
    stems: HashSet<String>,
}

impl Splitter {
    /// Of a workload, whose pods may have an ordinal behind its name.
    pub fn note_name(&mut self, name: &str) {
        let last = Self::default().parts(name).last().filter(|part| numbers(part) == Some(part.len()));
        self.stems.extend(last.map(str::to_owned));
    }

    /// Words and what lies between them, in turn. An address is one word, as its pieces alone would be spared.
    pub fn parts<'a>(&self, mut text: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::from_fn(move || {
            let end = if is_separator(text.chars().next()?) {
                text.find(|c| !is_separator(c))
            } else {
                (hex_groups(text, &UUID_GROUPS).or_else(|| hex_groups(text, &MAC_GROUPS)))
                    .or_else(|| with_colons(text))
                    .or_else(|| numbers(text).map(|end| self.without_ordinal(&text[..end])))
                    .or_else(|| text.find(is_separator))
            };
            let (part, rest) = text.split_at(end.unwrap_or(text.len()));
            text = rest;
            Some(part)
        })
    }

    fn without_ordinal(&self, run: &str) -> usize {
        run.rsplit_once('-').map(|(stem, _)| stem).filter(|stem| self.stems.contains(*stem)).unwrap_or(run).len()
    }
}

fn first_word(text: &str) -> &str {
    text.split(is_separator).next().unwrap_or_default()
}

/// The length of the short numbers at the start, joined by dots or dashes. A long one is a word by itself.
fn numbers(text: &str) -> Option<usize> {
    let short = |text| Some(first_word(text)).filter(|word| is_number(word) && word.len() <= MAX_PUBLIC_DIGITS);
    let mut length = short(text)?.len();
    while let Some(next) = text[length..].strip_prefix(['.', '-']).and_then(short) {
        length += 1 + next.len();
    }
    Some(length)
}

/// The length of the groups of hexadecimal digits at the start, if they are so wide and joined by dashes.
fn hex_groups(text: &str, widths: &[usize]) -> Option<usize> {
    widths.iter().try_fold(0, |length, width| {
        let rest = if length == 0 { text } else { text[length..].strip_prefix('-')? };
        let group = first_word(rest);
        let fits = group.len() == *width && group.bytes().all(|byte| byte.is_ascii_hexdigit());
        fits.then_some(text.len() - rest.len() + width)
    })
}

/// The length of the IPv6 or MAC address at the start.
fn with_colons(text: &str) -> Option<usize> {
    let run = text.split(|c: char| !c.is_ascii_hexdigit() && c != ':').next()?;
    // A last group that goes on with other letters is a word of its own.
    let is_whole = text[run.len()..].chars().next().is_none_or(is_separator);
    let run = if is_whole { run } else { &run[..=run.rfind(':')?] };
    (run.matches(':').count() >= 2).then(|| run.trim_end_matches(':').len())
}
