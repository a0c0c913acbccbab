//! Amounts, ages and lists as people write them.

use std::fmt::Display;

use itertools::Itertools;

use crate::cluster::NodeSet;
use crate::model::{HOSTNAME_LABEL, Quantity, Resource, Time};

const KI: i64 = 1 << 10;
const MI: i64 = 1 << 20;
const GI: i64 = 1 << 30;

/// A request or a shortfall, in a form that is valid in a manifest. It is never rounded down, so never to zero.
pub fn amount(resource: &Resource, value: i64) -> String {
    written(resource, value, |value, unit| value / unit + i64::from(value % unit > 0))
}

/// Like [`amount`] for what is available, which is never rounded up.
pub fn available(resource: &Resource, value: i64) -> String {
    written(resource, value.max(0), |value, unit| value / unit)
}

pub fn quantity(resource: &Resource, value: Quantity) -> String {
    amount(resource, resource.amount_of(value))
}

fn written(resource: &Resource, value: i64, divide: impl Fn(i64, i64) -> i64) -> String {
    if *resource == Resource::Cpu {
        return match value % 1000 {
            0 => (value / 1000).to_string(),
            500 if value > 1000 => format!("{}.5", value / 1000),
            _ => format!("{value}m"),
        };
    }
    if !resource.is_bytes() || value < KI {
        return value.to_string();
    }
    let exact = [(GI << 10, "Ti"), (GI, "Gi"), (1_000_000_000, "G"), (MI, "Mi"), (1_000_000, "M")];
    let rounded = [(GI, "Gi", 100 * GI), (MI, "Mi", 10 * MI)]
        .into_iter()
        .find(|(.., from)| value >= *from)
        .map(|(unit, suffix, _)| (unit, suffix));
    let (unit, suffix) = exact
        .into_iter()
        .find(|(unit, _)| value % unit == 0 && value / unit < 100_000)
        .or(rounded)
        .unwrap_or((KI, "Ki"));
    format!("{}{suffix}", divide(value, unit))
}

/// Adds the unit to a bare number of cores.
pub fn spoken(resource: &Resource, written: String) -> String {
    match resource {
        Resource::Cpu if written == "1" => "1 core".to_owned(),
        Resource::Cpu if !written.ends_with('m') => written + " cores",
        _ => written,
    }
}

/// Three digits or so, for a column.
pub fn compact(resource: &Resource, value: i64) -> String {
    let scaled = |unit: i64, suffix: &str| {
        let number = value as f64 / unit as f64;
        let digits = format!("{number:.decimals$}", decimals = usize::from(number < 99.95));
        format!("{}{suffix}", digits.trim_end_matches(".0"))
    };
    match resource {
        Resource::Cpu if value >= 1000 => scaled(1000, ""),
        _ if !resource.is_bytes() || value < MI => amount(resource, value),
        _ if value >= GI << 10 => scaled(GI << 10, "Ti"),
        _ if value >= GI => scaled(GI, "Gi"),
        _ => format!("{}Mi", value / MI),
    }
}

/// `None` where there is no whole.
pub fn percent(part: i64, whole: i64) -> Option<i64> {
    (whole > 0).then(|| (i128::from(part) * 100 / i128::from(whole)) as i64)
}

pub fn duration(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn age(since: Option<Time>, now: Time) -> String {
    since.map_or_else(|| "n/a".to_owned(), |since| duration((now - since).num_seconds()))
}

pub fn timestamp(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// `1 pod`, `2 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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

/// `a, b and 7 more`, with `most` items named.
pub fn some(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(most).map(|item| item.to_string()).collect_vec();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_in_the_units_that_people_write() {
        for (millis, text) in [(250, "250m"), (500, "500m"), (1500, "1.5"), (2000, "2"), (7910, "7910m")] {
            assert_eq!(amount(&Resource::Cpu, millis), text);
        }
        for (bytes, text) in
            [(6 * GI, "6Gi"), (1372 * MI, "1372Mi"), (500_000_000, "500M"), (6_000_000_000, "6G"), (0, "0")]
        {
            assert_eq!(amount(&Resource::Memory, bytes), text);
        }
    }

    #[test]
    fn rounding_never_hides_a_shortfall_or_invents_room() {
        assert_eq!(amount(&Resource::Memory, 1), "1");
        assert_eq!(amount(&Resource::Memory, 1025), "2Ki");
        assert_eq!(amount(&Resource::Memory, GI + 1), "1025Mi");
        assert_eq!(available(&Resource::Memory, GI - 1), "1023Mi");
    }
}
