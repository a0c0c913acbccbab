//! Redaction, word by word.
//!
//! Kubernetes builds names out of other names: a replica's from its controller's, an ephemeral claim's from its
//! pod's. Giving each word one alias wherever it stands, messages included, keeps all those ties. Only the words in
//! `public_words.txt` are spared: those of the labels that the scheduler knows, and of the messages that unpend reads.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

use crate::model::custom::outline;
use crate::model::{Kind, Quantity, group_of, is_built_in_group};

/// Ordinals, counts and ports stay. Longer numbers, such as account ids, don't.
const MAX_PUBLIC_DIGITS: usize = 5;
/// Fields whose text comes from Kubernetes and not from its users.
const FIXED_FIELDS: &str = "accessModes action allocationMode apiVersion capacity changedAt creationTimestamp \
    deletionTimestamp effect eventTime kind kubeletVersion kubernetesVersion lastObservedTime lastTimestamp \
    lastTransitionTime maximumVolumeSize nodeAffinityPolicy nodeTaintsPolicy operator persistentVolumeReclaimPolicy \
    phase podManagementPolicy preemptionPolicy protocol reason restartPolicy savedAt scopes startTime status \
    timeAdded timestamp type uid unhealthyPodEvictionPolicy volumeBindingMode volumeMode whenUnsatisfiable \
    declaredFeatures bindMountOptions controlledValues managementState mode podReplacementPolicy scopeName \
    updateMode whenScaled caBundle failurePolicy operations flag volumeSize \
    since until time subresource state stopPolicy queueingStrategy withinClusterQueue reclaimWithinCohort policy \
    whenCanBorrow whenCanPreempt preference admissionMode requeueAt nominalQuota borrowingLimit lendingLimit actions \
    plugins";
/// The fields of custom resources that lead to what unpend reads.
const CUSTOM_FIELDS: &str = "annotations chartRef containerPolicies containers driftDetection driver executor fetch git \
    headGroupSpec ignoreApplicationDifferences initContainers instances jaxReplicaSpecs jobTargetRef kafka \
    leaderTemplate leaderWorkerTemplate metadata mpiReplicaSpecs nodeSets ordinals override paddleReplicaSpecs \
    placement pod podTemplate pytorchReplicaSpecs ref replicatedJobs resourcePolicy resources rollingUpdate rollout \
    source sourceRef sources spec statefulSet syncPolicy targetRef tasks template tfReplicaSpecs triggers updatePolicy \
    updateStrategy upgradeStrategy values vminsert vmselect vmstorage volumes workerGroupSpecs workerTemplate \
    xgbReplicaSpecs blockDeviceMappings ebs instanceStorePolicy kubelet maxPods volumeSize";
/// Device selectors are programs that can take a string apart, so they and all that they read have to stay.
const DEVICE_FIELDS: [&str; 8] = [
    "attributes",
    "capacity",
    "consumedCapacity",
    "counters",
    "distinctAttribute",
    "driver",
    "expression",
    "matchAttribute",
];
const DEVICE_KINDS: [&str; 5] =
    ["DeviceClass", "DeviceTaintRule", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"];
const LABEL_MAPS: [&str; 6] = ["flavors", "labels", "matchLabels", "nodeLabels", "nodeSelector", "selector"];
/// Maps from names to amounts or times.
const AMOUNT_MAPS: &str = "allocatable allocatedResources capacity default defaultRequest disruptedPods hard limits max \
    maxAllowed maxLimitRequestRatio min minAllowed overhead podFixed requests usage used capability deserved \
    minResources minTaskMember resource resourceUsage resources";

static PUBLIC: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("public_words.txt").split_whitespace().collect());
static FIXED: LazyLock<HashSet<&str>> = LazyLock::new(|| FIXED_FIELDS.split_whitespace().collect());
static AMOUNTS: LazyLock<HashSet<&str>> = LazyLock::new(|| AMOUNT_MAPS.split_whitespace().collect());

pub struct Aliases(HashMap<String, String>);

impl Aliases {
    /// Aliases sort as their words do, which keeps `Gt` and `Lt` true, and lists in nearly the same order.
    pub fn new<E>(objects: impl Iterator<Item = Result<Value, E>>) -> Result<Self, E> {
        let mut private = HashSet::default();
        for object in objects {
            edit_object(&mut object?, &mut |text| {
                for word in parts(text).filter(|word| is_private(word)) {
                    if !private.contains(word) {
                        private.insert(word.to_owned());
                    }
                }
            });
        }
        let (numbers, words): (Vec<_>, Vec<_>) = private.into_iter().partition(|word| is_number(word));
        let width = words.len().to_string().len();
        let named =
            BTreeSet::from_iter(words).into_iter().zip(1..).map(|(word, rank)| (word, format!("x{rank:0width$}")));
        Ok(Self(named.chain(number_aliases(&numbers)).collect()))
    }

    pub fn apply(&self, object: &mut Value) {
        edit_object(object, &mut |text| {
            *text = parts(text).map(|part| self.0.get(part).map_or(part, String::as_str)).collect();
        });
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

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_private(part: &str) -> bool {
    if is_number(part) {
        return part.trim_start_matches('0').len() > MAX_PUBLIC_DIGITS;
    }
    let is_amount = || is_number(part.trim_end_matches(char::is_alphabetic)) && part.parse::<Quantity>().is_ok();
    part.starts_with(char::is_alphanumeric) && !PUBLIC.contains(part.to_lowercase().as_str()) && !is_amount()
}

/// Words and what lies between them, in turn.
fn parts(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let in_word = text.chars().next()?.is_alphanumeric();
        let end = address_length(text).or_else(|| text.find(|c: char| c.is_alphanumeric() != in_word));
        let (part, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        Some(part)
    })
}

/// An IPv4 address, as in `10.0.2.41` or `ip-10-0-2-41`, is one word. As four small numbers it would be spared.
fn address_length(text: &str) -> Option<usize> {
    let mut length = 0;
    for group in 0..4 {
        let rest = text.get(length..)?;
        let rest = if group == 0 { rest } else { rest.strip_prefix(['.', '-'])? };
        let digits = rest.split(|c: char| !c.is_alphanumeric()).next()?;
        // Names such as `db-1-2-3-0` end in an ordinal, and no address in use starts below 10.
        digits.parse::<u8>().ok().filter(|octet| group > 0 || *octet >= 10)?;
        length += digits.len() + usize::from(group > 0);
    }
    Some(length)
}

/// Calls `edit` on each piece of text that a user may have chosen.
fn edit_object(object: &mut Value, edit: &mut impl FnMut(&mut String)) {
    let has_devices = object["kind"].as_str().is_some_and(|kind| DEVICE_KINDS.contains(&kind));
    edit_field("", object, has_devices, edit);
    let group = group_of(object["apiVersion"].as_str().unwrap_or_default());
    let is_typed =
        Kind::recognize(object["apiVersion"].as_str(), object["kind"].as_str().unwrap_or_default()).is_some();
    if !is_built_in_group(group) && !is_typed {
        edit_field_names(&mut object["spec"], edit);
    }
}

/// A custom resource may be keyed by what its user has named.
fn edit_field_names(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::Object(fields) => {
            for (mut name, mut field) in std::mem::take(fields) {
                if !outline::is_kept_whole(&name) {
                    edit_field_names(&mut field, edit);
                }
                if !outline::is_kept_field(&name) && !CUSTOM_FIELDS.split_whitespace().any(|known| known == name) {
                    edit(&mut name);
                }
                fields.insert(name, field);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| edit_field_names(item, edit)),
        _ => {}
    }
}

fn edit_field(name: &str, value: &mut Value, has_devices: bool, edit: &mut impl FnMut(&mut String)) {
    let is_flat = |map: &Map<String, Value>| map.values().all(|value| value.is_string() || value.is_number());
    match value {
        _ if has_devices && DEVICE_FIELDS.contains(&name) => {}
        Value::String(text) if !FIXED.contains(name) => edit(text),
        Value::Array(items) => {
            // A list of records may be called as a map of amounts is elsewhere.
            let name = if LABEL_MAPS.contains(&name) || AMOUNTS.contains(name) { "" } else { name };
            for item in items {
                edit_field(name, item, has_devices, edit);
            }
        }
        Value::Object(map) if is_flat(map) && (LABEL_MAPS.contains(&name) || AMOUNTS.contains(name)) => {
            for (mut key, mut value) in std::mem::take(map) {
                edit(&mut key);
                // A record may be called as a map of amounts is elsewhere.
                if LABEL_MAPS.contains(&name) || Quantity::of_json(&value).is_none() {
                    edit_field("", &mut value, has_devices, edit);
                }
                map.insert(key, value);
            }
        }
        Value::Object(map) if name == "f:labels" => {
            for (mut key, value) in std::mem::take(map) {
                edit(&mut key);
                map.insert(key, value);
            }
        }
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| edit_field(name, field, has_devices, edit)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redacted(mut object: Value) -> Value {
        Aliases::new([Ok::<_, ()>(object.clone())].into_iter()).unwrap().apply(&mut object);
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
        assert_eq!(redacted(object), expected);
    }

    #[test]
    fn long_numbers_keep_their_order_and_their_zeros() {
        let numbers = redacted(json!({"values": ["99999", "123456789012", "900000", "0900000", "-900001"]}));
        assert_eq!(numbers["values"], json!(["99999", "100002", "100000", "0100000", "-100001"]));
    }
}
