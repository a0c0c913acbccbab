//! One alias for each private word, wherever it stands.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::words::{MAX_PUBLIC_DIGITS, Splitter, is_number, is_private, is_uuid};
use crate::model::{Quantity, Time, Uid};

/// In these fields, and in the maps that they hold, a long number is an amount.
const AMOUNT_FIELDS: [&str; 31] = [
    "allocatable",
    "allocatedResources",
    "borrowingLimit",
    "capability",
    "capacity",
    "consumedCapacity",
    "counters",
    "default",
    "defaultRequest",
    "deserved",
    "hard",
    "lendingLimit",
    "limits",
    "max",
    "maxAllowed",
    "maximumVolumeSize",
    "min",
    "minAllowed",
    "minResources",
    "nominalQuota",
    "overhead",
    "podFixed",
    "requests",
    "resource",
    "resourceUsage",
    "resources",
    "sizeLimit",
    "step",
    "usage",
    "used",
    "validValues",
];
/// Whatever their keys are called, their values are a user's.
const LABEL_FIELDS: [&str; 6] = ["annotations", "labels", "matchLabels", "nodeLabels", "nodeSelector", "selector"];

/// By these unpend knows what a kind, a reason or a condition is for, so they stay on its alias.
const TELLING_STARTS: [&str; 1] = ["OutOf"];
const TELLING_ENDS: [&str; 5] = ["Job", "NodeClass", "Pressure", "Run", "Workflow"];

/// The private words of some objects.
#[derive(Default)]
pub struct Vocabulary {
    pub splitter: Splitter,
    private: HashSet<String>,
}

impl Vocabulary {
    pub fn add(&mut self, object: &mut Value) {
        edit(object, &mut Vec::new(), &mut |text| {
            for word in self.splitter.parts(text).filter(|word| is_private(word)) {
                if !self.private.contains(word) {
                    self.private.insert(word.to_owned());
                }
            }
        });
    }
}

pub struct Aliases {
    splitter: Splitter,
    by_word: HashMap<String, String>,
}

impl Aliases {
    /// Aliases sort as their words do, which keeps `Gt` and `Lt` true, and lists in nearly the same order.
    pub fn new(Vocabulary { splitter, private }: Vocabulary) -> Self {
        let (numbers, others): (Vec<_>, Vec<_>) = private.into_iter().partition(|word| is_number(word));
        let (uuids, words): (BTreeSet<_>, BTreeSet<_>) = others.into_iter().partition(|word| is_uuid(word));
        // A leading zero keeps them apart from public words such as x509.
        let width = words.len().to_string().len() + usize::from(words.len() > 9);
        let words = words.into_iter().zip(1..).map(|(word, rank)| {
            let start = TELLING_STARTS.into_iter().find(|start| word.starts_with(start)).unwrap_or_default();
            let end = TELLING_ENDS.into_iter().find(|end| word.ends_with(end)).unwrap_or_default();
            (word, format!("{start}x{rank:0width$}{end}"))
        });
        let uuids = uuids.into_iter().zip(1..).map(|(word, rank)| (word, Uid::new(&format!("{rank:x}")).to_string()));
        Self { splitter, by_word: words.chain(uuids).chain(number_aliases(&numbers)).collect() }
    }

    pub fn replace(&self, text: &str) -> String {
        self.splitter.parts(text).map(|part| self.by_word.get(part).map_or(part, String::as_str)).collect()
    }

    pub fn apply(&self, object: &mut Value) {
        edit(object, &mut Vec::new(), &mut |text| *text = self.replace(text));
    }
}

/// Leading zeros stay, since `0100000` and `100000` are equal as numbers and differ as labels.
fn number_aliases(numbers: &[String]) -> Vec<(String, String)> {
    fn magnitude(number: &str) -> (usize, &str) {
        let digits = number.trim_start_matches('0');
        (digits.len(), digits)
    }

    let mut order: Vec<_> = numbers.iter().map(|number| magnitude(number)).collect();
    order.sort_unstable();
    order.dedup();
    let alias = |number: &String| {
        let zeros = number.len() - magnitude(number).0;
        let rank = order.partition_point(|other| *other < magnitude(number));
        (number.clone(), format!("{}{}", &number[..zeros], 10_usize.pow(MAX_PUBLIC_DIGITS as u32) + rank))
    };
    numbers.iter().map(alias).collect()
}

/// Calls `change` on every key, and on every string but times and amounts. `path` holds the keys that lead to `value`.
fn edit(value: &mut Value, path: &mut Vec<String>, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) if text.parse::<Time>().is_err() && !is_amount(text, path) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit(item, path, change)),
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                path.push(key);
                edit(&mut field, path, change);
                let mut key = path.pop().unwrap_or_default();
                change(&mut key);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}

fn is_amount(text: &str, path: &[String]) -> bool {
    let is_among = |key: &String, fields: &[&str]| fields.contains(&key.as_str());
    let is_its_place = match path {
        [.., map, _] if is_among(map, &LABEL_FIELDS) => false,
        [.., key] if key == "name" => false,
        // A device's capacities and counters are records.
        [.., map, _, key] if key == "value" => is_among(map, &["capacity", "counters"]),
        _ => path.iter().rev().take(2).any(|key| is_among(key, &AMOUNT_FIELDS)),
    };
    is_its_place && text.parse::<Quantity>().is_ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redacted(mut object: Value, stateful_sets: &[&str]) -> Value {
        let mut vocabulary = Vocabulary::default();
        for name in stateful_sets {
            vocabulary.splitter.note_name(name);
        }
        vocabulary.add(&mut object);
        Aliases::new(vocabulary).apply(&mut object);
        object
    }

    #[test]
    fn a_word_has_one_alias_in_names_labels_and_messages() {
        let object = json!({
            "kind": "Pod",
            "name": "ledger-0",
            "labels": {"acme.io/type": "ledger", "kubernetes.io/hostname": "ip-10-0-2-41"},
            "requests": {"acme.io/dongle": "123456789", "hugepages-2Mi": "4Mi"},
            "reason": "ErrImagePull",
            "resource": {"name": "ledger"},
            "message": "1 Insufficient acme.io/dongle, 500m; secret \"hunter2\" not found at 10.0.2.41",
        });
        let expected = json!({
            "kind": "Pod",
            "name": "x6-0",
            "labels": {"x3.io/type": "x6", "kubernetes.io/hostname": "ip-x1"},
            "requests": {"x3.io/x4": "123456789", "hugepages-2Mi": "4Mi"},
            "reason": "ErrImagePull",
            "resource": {"name": "x6"},
            "message": "1 Insufficient x3.io/x4, 500m; secret \"x5\" not found at x2",
        });
        assert_eq!(redacted(object, &[]), expected);
    }

    #[test]
    fn long_numbers_keep_their_order_and_their_zeros() {
        let numbers = redacted(json!(["99999", "123456789012", "900000", "0900000", "-900001"]), &[]);
        assert_eq!(numbers, json!(["99999", "100002", "100000", "0100000", "-100001"]));
    }

    #[test]
    fn an_address_is_one_word_and_an_ordinal_is_no_part_of_it() {
        for (text, expected) in [
            ("ip-4-83-207-19", "ip-x1"),
            ("at 00:11:22:33:44:55: no", "at x1: no"),
            ("00-1a-22-33-4c-55", "x1"),
            ("[2600:1900::17]:443", "[x1]:443"),
            ("1234-5678-9012", "x1"),
            ("node-1-2-3-4-0", "node-x1-0"),
            ("pod-10-20-123", "pod-10-20-123"),
            ("1.34.3", "1.34.3"),
            ("0.0.0.0", "0.0.0.0"),
            ("pod-日本-🦊", "pod-x1-x2"),
        ] {
            assert_eq!(redacted(json!(text), &["node-1-2-3-4", "pod-10-20"]), expected);
        }
    }
}
