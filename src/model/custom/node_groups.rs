//! The ConfigMap in which the cluster autoscaler reports on its node groups. No other ConfigMap is kept.

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use crate::model::custom_kinds::marks::STATUS_UPDATED;
use crate::model::macros::api_structs;
use crate::model::meta::{Key, Meta, Time};
use crate::model::text::Text;

const DEFAULT_NAME: &str = "cluster-autoscaler-status";

api_structs! {
    pub struct AutoscalerStatus {
        pub metadata: Meta,
        /// `None` for any other ConfigMap.
        pub report: Option<StatusReport>,
    }

    /// Empty if its text can't be made out.
    pub struct StatusReport {
        pub timestamp: Option<Time>,
        pub cluster_wide: NodeGroup,
        pub node_groups: Vec<NodeGroup>,
    }

    pub struct NodeGroup {
        pub name: Text,
        pub health: GroupHealth,
        pub scale_up: GroupScaleUp,
    }

    pub struct GroupHealth {
        pub status: Text,
        pub cloud_provider_target: usize,
        pub min_size: usize,
        pub max_size: usize,
        pub node_counts: NodeCounts,
    }

    pub struct NodeCounts {
        pub registered: RegisteredCounts,
        pub long_unregistered: usize,
    }

    pub struct RegisteredCounts {
        pub total: usize,
        pub ready: usize,
        pub unready: UnreadyCounts,
    }

    pub struct UnreadyCounts {
        pub total: usize,
    }

    pub struct GroupScaleUp {
        pub status: Text,
        pub backoff_info: BackoffInfo,
        pub last_transition_time: Option<Time>,
    }

    pub struct BackoffInfo {
        pub error_code: Text,
        pub error_message: Text,
    }
}

/// A snapshot has the report in place of its text, so that redaction can tell names from fields.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ConfigMap {
    metadata: Meta,
    #[serde(skip_serializing)]
    data: Data,
    report: Option<StatusReport>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    status: String,
}

impl AutoscalerStatus {
    /// Where it is, unless a flag says otherwise.
    pub fn default_key() -> Key {
        Key::new(&Text::constant("kube-system"), &Text::constant(DEFAULT_NAME))
    }
}

impl NodeGroup {
    /// How many nodes it has asked for that aren't ready yet, and that it still counts on.
    pub fn upcoming(&self) -> usize {
        let NodeCounts { registered, long_unregistered } = &self.health.node_counts;
        let settled = [registered.ready, registered.unready.total, *long_unregistered];
        settled.into_iter().fold(self.health.cloud_provider_target, usize::saturating_sub)
    }
}

impl From<ConfigMap> for AutoscalerStatus {
    fn from(ConfigMap { mut metadata, data, report }: ConfigMap) -> Self {
        let is_status = metadata.name == DEFAULT_NAME || metadata.annotation(STATUS_UPDATED).is_some();
        metadata.annotations.remove(STATUS_UPDATED);
        Self { report: report.or_else(|| is_status.then(|| parse(&data.status))), metadata }
    }
}

impl From<AutoscalerStatus> for ConfigMap {
    fn from(AutoscalerStatus { metadata, report }: AutoscalerStatus) -> Self {
        Self { metadata, report, data: Data::default() }
    }
}

/// It is YAML from 1.30, and prose before.
fn parse(text: &str) -> StatusReport {
    if let Some(rest) = text.trim_start().strip_prefix("Cluster-autoscaler status at ") {
        return parse_prose(rest);
    }
    let time = text.lines().find_map(|line| line.strip_prefix("time: "));
    let report: StatusReport = serde_saphyr::from_str(text).unwrap_or_default();
    StatusReport { timestamp: time.and_then(parse_time), ..report }
}

/// As Go prints it: `2026-01-02 15:04:05.123 +0000 UTC`.
fn parse_time(text: &str) -> Option<Time> {
    let (local, rest) = NaiveDateTime::parse_and_remainder(text.trim_matches(['"', '\'']), "%F %T%.f").ok()?;
    let offset: chrono::FixedOffset = rest.split_whitespace().next()?.parse().ok()?;
    Some(local.and_local_timezone(offset).single()?.to_utc())
}

fn parse_prose(text: &str) -> StatusReport {
    let mut report = StatusReport { timestamp: parse_time(text), ..StatusReport::default() };
    let mut section = "";
    for (field, value) in text.lines().filter_map(|line| line.trim().split_once(':')) {
        let value = value.trim();
        if field == "Name" {
            report.node_groups.push(NodeGroup { name: value.into(), ..NodeGroup::default() });
        }
        let group = report.node_groups.last_mut().unwrap_or(&mut report.cluster_wide);
        let status = || Text::new(value.split(' ').next().unwrap_or_default());
        match field {
            "Health" => group.health = prose_health(status(), value),
            "ScaleUp" => group.scale_up.status = status(),
            "LastTransitionTime" if section == "ScaleUp" => group.scale_up.last_transition_time = parse_time(value),
            _ => {}
        }
        if !field.starts_with("Last") {
            section = field;
        }
    }
    report
}

/// From `Healthy (ready=2 unready=0 … cloudProviderTarget=2 (minSize=1, maxSize=3))`.
fn prose_health(status: Text, line: &str) -> GroupHealth {
    let count = |name: &str| {
        let mut pairs = line.split([' ', '(', ')', ',']).filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, _)| *key == name).and_then(|(_, count)| count.parse().ok()).unwrap_or(0)
    };
    let unready = UnreadyCounts { total: count("unready") };
    let registered = RegisteredCounts { total: count("registered"), ready: count("ready"), unready };
    GroupHealth {
        status,
        cloud_provider_target: count("cloudProviderTarget"),
        min_size: count("minSize"),
        max_size: count("maxSize"),
        node_counts: NodeCounts { registered, long_unregistered: count("longUnregistered") },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_and_yaml_give_the_same_report() {
        let prose = "Cluster-autoscaler status at 2026-03-04 11:00:05.25 +0100 CET:
Cluster-wide:
  Health:      Healthy (ready=0 unready=0)
               LastTransitionTime: 2026-03-01 08:00:00 +0000 UTC m=+12.5

NodeGroups:
  Name:        https://cloud/zones/b/instanceGroups/gke-shop-web-1f-grp
  Health:      Healthy (ready=2 unready=1 (resourceUnready=0) notStarted=1 registered=4 longUnregistered=0 cloudProviderTarget=5 (minSize=1, maxSize=9))
               LastTransitionTime: 2026-03-01 08:00:00 +0000 UTC m=+12.5
  ScaleUp:     InProgress (ready=2 cloudProviderTarget=5)
               LastProbeTime:      2026-03-04 10:00:05 +0000 UTC m=+99.5
               LastTransitionTime: 2026-03-04 09:58:00 +0000 UTC m=+80.5
  ScaleDown:   NoCandidates (candidates=0)
               LastTransitionTime: 2026-03-01 08:00:00 +0000 UTC m=+12.5";
        let yaml = "time: 2026-03-04 10:00:05.25 +0000 UTC
clusterWide: {health: {status: Healthy}}
nodeGroups:
- name: https://cloud/zones/b/instanceGroups/gke-shop-web-1f-grp
  health:
    status: Healthy
    nodeCounts: {registered: {total: 4, ready: 2, notStarted: 1, unready: {total: 1}}}
    cloudProviderTarget: 5
    minSize: 1
    maxSize: 9
  scaleUp: {status: InProgress, lastTransitionTime: '2026-03-04T09:58:00Z'}";
        let report = parse(prose);
        assert_eq!(report, parse(yaml));
        assert_eq!(report.timestamp, "2026-03-04T10:00:05.25Z".parse().ok());
        assert_eq!(report.node_groups[0].upcoming(), 2);
        assert_eq!(parse("{not: [yaml"), StatusReport::default());
    }
}
