//! The controllers that own pods.

use std::fmt;
use std::sync::Arc;

use super::api_structs;
use super::labels::LabelSelector;
use super::meta::{Condition, Key, Meta, Reference};
use super::pod_spec::{PodSpec, PvcTemplate};
use super::text::Text;

api_structs! {
    /// A Deployment, ReplicaSet, StatefulSet, DaemonSet or Job: the fields of all five together.
    pub struct Workload {
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<i32>,
        pub parallelism: Option<i32>,
        pub completions: Option<i32>,
        pub suspend: bool,
        pub paused: bool,
        pub selector: Option<LabelSelector>,
        pub template: PodTemplate,
        #[serde(alias = "updateStrategy")]
        pub strategy: Strategy,
        pub pod_management_policy: Text,
        pub volume_claim_templates: Vec<PvcTemplate>,
    }

    pub struct PodTemplate {
        pub metadata: TemplateMeta,
        pub spec: Arc<PodSpec>,
    }

    pub struct TemplateMeta {
        pub labels: super::Labels,
    }

    pub struct Strategy {
        #[serde(rename = "type")]
        pub kind: Text,
        pub rolling_update: RollingUpdate,
    }

    /// Each bound is a count or a percentage, and empty for the default.
    pub struct RollingUpdate {
        pub max_surge: Text,
        pub max_unavailable: Text,
        pub partition: i32,
    }

    pub struct WorkloadStatus {
        pub conditions: Vec<Condition>,
        pub desired_number_scheduled: i32,
        pub succeeded: i32,
        pub update_revision: Text,
    }

    /// A HorizontalPodAutoscaler.
    pub struct Hpa {
        pub metadata: Meta,
        pub spec: HpaSpec,
    }

    pub struct HpaSpec {
        pub scale_target_ref: Reference,
        pub max_replicas: i32,
    }
}

impl Workload {
    /// The condition of that type, if it is true.
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind && condition.is_true())
    }

    /// How many pods it should have now, given its kind.
    pub fn wanted(&self, kind: &str) -> usize {
        let spec = &self.spec;
        let count = match kind {
            "DaemonSet" => self.status.desired_number_scheduled,
            "Job" if spec.suspend || self.condition("Complete").or(self.condition("Failed")).is_some() => 0,
            "Job" => {
                let left = spec.completions.map_or(i32::MAX, |all| all.saturating_sub(self.status.succeeded));
                spec.parallelism.unwrap_or(1).min(left)
            }
            _ => spec.replicas.unwrap_or(1),
        };
        count.try_into().unwrap_or(0)
    }

    /// For a Deployment: how many pods a rollout may add, and how many it may take away before their successors are up.
    pub fn rollout_bounds(&self) -> (usize, usize) {
        let replicas = self.wanted("Deployment");
        if self.spec.strategy.kind == "Recreate" {
            return (0, replicas);
        }
        let hundredths = |bound: &Text| match bound.strip_suffix('%') {
            Some(percent) => percent.parse::<usize>().unwrap_or(25).saturating_mul(replicas),
            None => bound.parse::<usize>().map_or(25 * replicas, |count| count.saturating_mul(100)),
        };
        let rolling = &self.spec.strategy.rolling_update;
        match (hundredths(&rolling.max_surge).div_ceil(100), hundredths(&rolling.max_unavailable) / 100) {
            (0, 0) => (0, 1),
            bounds => bounds,
        }
    }
}

/// Names a controller of any kind, or a pod that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkloadId {
    pub key: Key,
    pub kind: Text,
}

const SHORT_KINDS: [(&str, &str); 8] = [
    ("Pod", "pod"),
    ("Deployment", "deploy"),
    ("ReplicaSet", "rs"),
    ("StatefulSet", "sts"),
    ("DaemonSet", "ds"),
    ("Job", "job"),
    ("CronJob", "cronjob"),
    ("ReplicationController", "rc"),
];

impl WorkloadId {
    pub fn new(kind: &str, key: Key) -> Self {
        Self { key, kind: kind.into() }
    }

    /// Such as `deploy/web`, as kubectl takes it.
    pub fn local_name(&self) -> String {
        match SHORT_KINDS.iter().find(|(kind, _)| self.kind == *kind) {
            Some((_, short)) => format!("{short}/{}", self.key.name),
            None => format!("{}/{}", self.kind.to_lowercase(), self.key.name),
        }
    }

    /// Whether `word` names its kind in any of kubectl's spellings.
    pub fn is_kind(&self, word: &str) -> bool {
        let word = word.split('.').next().unwrap_or(word).to_lowercase();
        let short = SHORT_KINDS.iter().any(|(kind, short)| self.kind == *kind && word == *short);
        let long = |word: &str| self.kind.eq_ignore_ascii_case(word);
        short || long(&word) || word.strip_suffix('s').is_some_and(long) || (self.kind == "Pod" && word == "po")
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.key.namespace, self.local_name())
    }
}
