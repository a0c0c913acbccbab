//! The many ways to write one cluster down.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{CLUSTER, bare_items, gzip, items, list, read};
use crate::cluster::Gap;
use crate::model::{Key, Kind, Pod, Time};
use crate::source::Assumptions;
use crate::source::files::read_bytes;

const TYPES: [(&str, &str); 4] =
    [("v1", "Node"), ("v1", "Pod"), ("v1", "Event"), ("metrics.k8s.io/v1beta1", "NodeMetrics")];

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

fn pod(text: &str) -> Pod {
    Pod::clone(read(text).cluster.objects().pods.iter().exactly_one().ok().unwrap())
}

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

#[test]
fn every_spelling_gives_the_same_cluster() {
    let pretty = format!("{:#}", list());
    let lines = items().iter().join("\n");
    let kind_last =
        TYPES.map(|(api, kind)| json!({"apiVersion": api, "items": bare_items(kind), "kind": format!("{kind}List")}));
    let kind_first = TYPES
        .map(|(api, kind)| format!(r#"{{"kind":"{kind}List","apiVersion":"{api}","items":{}}}"#, bare_items(kind)));
    let strangers = r#"{"apiVersion":"serving.example.org/v1","kind":"Service","metadata":{"name":"a"},"spec":[]}
        {"apiVersion":"v1","data":{"kind":"Pod"},"kind":"ConfigMap","metadata":{"name":"a"}}"#;
    let documents = items().iter().map(yaml).join("---\n# Source: chart/empty.yaml\n---\n");
    let spellings: [(&str, Vec<u8>); 21] = [
        ("indented JSON", pretty.clone().into()),
        ("JSON Lines", lines.clone().into()),
        ("JSON back to back", items().iter().join("").into()),
        ("JSON between dashes", items().iter().join("\n---\n").into()),
        ("JSON after a comment", format!("# saved at night\n{pretty}").into()),
        ("an array", json!(items()).to_string().into()),
        ("a YAML sequence", yaml(&json!(items())).into()),
        ("raw lists", kind_first.join("\n").into()),
        ("raw lists, sorted", kind_last.iter().join("\n").into()),
        ("raw lists in YAML", kind_last.iter().map(yaml).join("---\n").into()),
        ("lists in a list", json!({"kind": "List", "items": kind_last}).to_string().into()),
        ("documents", format!("---\n{documents}...\n").into()),
        ("unknown kinds", format!("{strangers}{lines}").into()),
        ("everything twice", format!("\u{feff}{pretty}\n\u{feff}{lines}").into()),
        ("a mark and CRLF", format!("\u{feff}{}", CLUSTER.replace('\n', "\r\n")).into()),
        ("UTF-16 JSON", utf16(&pretty.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("big-endian UTF-16 YAML", utf16(CLUSTER, u16::to_be_bytes)),
        ("a Markdown block", format!("```json\n{pretty}\n```\n").into()),
        ("another time zone", CLUSTER.replace("2026-03-02T08:14:00Z", "2026-03-01T22:44:00-09:30").into()),
        ("gzip", gzip(CLUSTER)),
        ("gzip in parts", items().iter().flat_map(|item| gzip(item.to_string())).collect()),
    ];
    let clean = read(CLUSTER);
    assert_eq!((clean.cluster.nodes().len(), clean.cluster.objects().pods.len()), (2, 6));
    for (name, bytes) in spellings {
        let other = super::try_read(bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(other.cluster == clean.cluster && other.time == clean.time, "{name}");
    }
}

#[test]
fn unquoted_labels_keep_their_text() {
    let values =
        ["1.10", "07", "on", "12e4567", "0x1F", "True", "false", "-0", "1.0", "123456789012345678901234", "2026-03-02"];
    for value in values {
        let pod = pod(&format!("{{kind: Pod, metadata: {{name: a, labels: {{x: {value}, {value}: x}}}}}}"));
        assert_eq!(pod.labels.get("x").unwrap(), value);
        assert!(pod.labels.has(value), "{value}");
    }
}

#[test]
fn numbers_and_booleans_are_read_as_kubectl_reads_them() {
    let pod = pod("kind: Pod\nmetadata: {name: a, labels: {empty: }}\nspec:
        hostNetwork: yes\n        priority: 010\n        affinity: ~
        containers: [{resources: {requests: {cpu: 0.5, memory: 129e6}}, ports: [{containerPort: '80'}]}]");
    let container = &pod.spec.containers[0];
    assert_eq!((pod.spec.host_network, pod.priority(), container.ports[0].host_port), (true, 8, 80));
    assert_eq!(container.resources.requests.get("cpu").unwrap().millis(), 500);
    assert_eq!(container.resources.requests.get("memory").unwrap().units(), 129_000_000);
    assert_eq!(pod.labels.get("empty").unwrap(), "");
}

#[test]
fn anchors_and_merge_keys_are_followed() {
    let text = "items:
- &first {kind: Pod, metadata: {name: a, labels: &labels {app: web, tier: front}}}
- <<: *first
  metadata: {name: b, labels: {tier: back, <<: [*labels, {app: other, team: shop}]}}";
    let recording = read(text);
    let labels = &recording.cluster.pod(&Key::new(&"default".into(), &"b".into())).unwrap().labels;
    assert_eq!(labels.iter().map(|(key, value)| format!("{key}={value}")).join(" "), "app=web team=shop tier=back");
}

#[test]
fn the_later_copy_counts_however_the_work_is_shared_out() {
    let copy = |priority| json!({"kind": "Pod", "metadata": {"name": "a"}, "spec": {"priority": priority}, "pad": "x".repeat(4000)});
    let text = (0..1000).map(copy).join("\n");
    assert_eq!(pod(&text).priority(), 999);
    let ended = json!({"kind": "Pod", "metadata": {"name": "a"}, "status": {"phase": "Succeeded"}});
    assert!(read(format!("{text}{ended}")).cluster.objects().pods.is_empty());
}

#[test]
fn only_manifests_go_through_admission() {
    let class = "\n---\n{kind: PriorityClass, metadata: {name: high}, value: 100, globalDefault: true}";
    assert_eq!(pod(&format!("{{kind: Pod, metadata: {{generateName: a-}}}}{class}")).priority(), 100);
    assert_eq!(pod(&format!("{{kind: Pod, metadata: {{name: a, uid: '1'}}}}{class}")).priority(), 0);
}

#[test]
fn times_and_the_version_come_from_the_data() {
    let recording = read(CLUSTER);
    let coverage = &recording.cluster.coverage;
    assert_eq!(recording.time, time("2026-03-02T08:14:00Z"));
    assert_eq!(coverage.last_change(Kind::Node), Some(time("2026-03-01T09:00:00Z")));
    assert_eq!(coverage.last_change(Kind::Pod), Some(time("2026-03-01T10:00:00Z")));
    assert_eq!(recording.cluster.features().version().to_string(), "1.33.4");

    let assumptions = Assumptions { version: "1.30".parse().ok(), ..Assumptions::default() };
    let assumed = read_bytes("dump", CLUSTER.as_bytes(), &assumptions).unwrap();
    assert_eq!(assumed.cluster.features().version().to_string(), "1.30");
}

#[test]
fn an_empty_list_closes_the_gap_of_its_kind() {
    let coverage = read(r#"{"kind":"PersistentVolumeList","apiVersion":"v1","items":null}"#).cluster.coverage;
    assert_eq!((coverage.gap(Kind::Pv), coverage.gap(Kind::Pvc)), (None, Some(&Gap::NotInFiles)));
}
