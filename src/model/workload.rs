//! The controllers that own pods.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::annotations::{
    Annotations, REVISION_ANNOTATION, ROLLOUT_REVISION_ANNOTATION, TEMPLATE_GENERATION_ANNOTATION,
};
use super::labels::{LabelSelector, Labels, REVISION_LABEL};
use super::macros::api_structs;
use super::meta::{Condition, Meta, Reference};
use super::pod::Pod;
use super::pod_spec::{PodSpec, PvcTemplate};
use super::text::Text;
use super::workload_id::WorkloadId;
use super::workload_kind::{ControllerType, WorkloadKind};

/// The conditions under which a Job makes no more pods. It has the last two until its pods have stopped.
pub const JOB_ENDINGS: [&str; 4] = ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"];

/// The reason by which a Deployment says that it may not create its ReplicaSet.
pub const REPLICA_SET_REFUSED: &str = "ReplicaSetCreateError";

api_structs! {
    /// Any kind in the table of workloads: the fields of the built-in ones together.
    pub struct Workload {
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
        /// Only for a program whose settings bear on new nodes.
        pub settings: Vec<Setting>,
    }

    /// A flag of a program, or the variable that stands for it.
    pub struct Setting {
        pub flag: Text,
        pub value: Text,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<i32>,
        pub parallelism: Option<i32>,
        pub completions: Option<i32>,
        pub suspend: bool,
        pub paused: bool,
        pub selector: Option<LabelSelector>,
        pub template: PodTemplate,
        /// Another workload whose template it uses in place of its own.
        #[serde(skip)]
        pub template_ref: Option<Box<Reference>>,
        #[serde(alias = "updateStrategy")]
        pub strategy: Strategy,
        pub pod_management_policy: Text,
        pub volume_claim_templates: Vec<PvcTemplate>,
        pub ordinals: Ordinals,
        pub persistent_volume_claim_retention_policy: RetentionPolicy,
        pub backoff_limit: Option<i32>,
        pub backoff_limit_per_index: Option<i32>,
        pub pod_failure_policy: Option<PodFailurePolicy>,
        pub pod_replacement_policy: Text,
    }

    pub struct Ordinals {
        pub start: i32,
    }

    pub struct RetentionPolicy {
        pub when_scaled: Text,
    }

    pub struct PodFailurePolicy {
        pub rules: Vec<PodFailureRule>,
    }

    pub struct PodFailureRule {
        pub action: Text,
        pub on_pod_conditions: Vec<Condition>,
    }

    pub struct PodTemplate {
        pub metadata: TemplateMeta,
        pub spec: Arc<PodSpec>,
    }

    pub struct TemplateMeta {
        pub labels: Labels,
        pub annotations: Annotations,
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
        pub updated_number_scheduled: i32,
        pub succeeded: i32,
        pub failed: i32,
        pub update_revision: Text,
    }

    pub struct CronJob {
        pub metadata: Meta,
        pub spec: CronJobSpec,
    }

    pub struct CronJobSpec {
        pub suspend: bool,
        pub job_template: JobTemplate,
    }

    pub struct JobTemplate {
        pub spec: WorkloadSpec,
    }

    pub struct ReplicationController {
        pub metadata: Meta,
        pub spec: ReplicationControllerSpec,
        pub status: WorkloadStatus,
    }

    pub struct ReplicationControllerSpec {
        pub replicas: Option<i32>,
        pub selector: Labels,
        pub template: PodTemplate,
    }

    /// A HorizontalPodAutoscaler.
    pub struct Hpa {
        pub metadata: Meta,
        pub spec: HpaSpec,
    }

    pub struct HpaSpec {
        pub scale_target_ref: Reference,
        pub min_replicas: Option<i32>,
        pub max_replicas: i32,
    }
}

impl PodTemplate {
    /// The pod as its own template.
    pub fn of(pod: &Pod) -> Self {
        Self {
            metadata: TemplateMeta { labels: pod.labels.clone(), ..TemplateMeta::default() },
            spec: pod.spec.clone(),
        }
    }
}

impl Workload {
    /// For a StatefulSet or a DaemonSet: whether its present template made the pod, if their marks tell.
    pub fn has_made(&self, pod: &Pod) -> Option<bool> {
        let (latest, label) = match self.status.update_revision.non_empty() {
            Some(revision) => (revision, REVISION_LABEL),
            None => (self.metadata.annotation(TEMPLATE_GENERATION_ANNOTATION)?, "pod-template-generation"),
        };
        Some(pod.labels.get(label)? == latest)
    }

    /// For a ReplicaSet: its number among those of its Deployment, or zero.
    pub fn revision(&self) -> u64 {
        let number =
            [REVISION_ANNOTATION, ROLLOUT_REVISION_ANNOTATION].iter().find_map(|key| self.metadata.annotation(key));
        number.and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    /// The workload whose template it uses, if it has none of its own.
    pub fn template_lender(&self) -> Option<WorkloadId> {
        let lender = self.spec.template_ref.as_ref().filter(|_| !self.has_template())?;
        let kind = WorkloadKind::of_owner(&lender.api_version, &lender.kind);
        Some(WorkloadId::new(kind, self.metadata.key().sibling(&lender.name)))
    }

    /// The condition of that type, if it is true.
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind && condition.is_true())
    }

    /// How many pods it should have now, given its kind. For a CronJob, that is while it runs.
    pub fn wanted(&self, kind: &WorkloadKind) -> usize {
        let spec = &self.spec;
        let count = match kind.controller_type() {
            ControllerType::DaemonSet => self.status.desired_number_scheduled,
            ControllerType::CronJob if spec.suspend => 0,
            ControllerType::Job
                if spec.suspend || JOB_ENDINGS.iter().any(|ending| self.condition(ending).is_some()) =>
            {
                0
            }
            ControllerType::Job | ControllerType::CronJob => {
                let left = spec.completions.map_or(i32::MAX, |all| all.saturating_sub(self.status.succeeded));
                spec.parallelism.unwrap_or(1).min(left)
            }
            _ => spec.replicas.unwrap_or(1),
        };
        count.try_into().unwrap_or(0)
    }

    /// Whether it says itself what its pods are like.
    pub fn has_template(&self) -> bool {
        !self.spec.template.spec.containers.is_empty()
    }

    /// For a Deployment: how many pods a rollout may add, and how many it may take away before their successors are up.
    pub fn rollout_bounds(&self) -> (usize, usize) {
        let replicas = self.wanted(&WorkloadKind::Deployment);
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
            (surge, unavailable) => (surge, unavailable.min(replicas)),
        }
    }
}

impl Hpa {
    pub fn target(&self) -> WorkloadId {
        let target = &self.spec.scale_target_ref;
        WorkloadId::new(
            WorkloadKind::of_owner(&target.api_version, &target.kind),
            self.metadata.key().sibling(&target.name),
        )
    }

    pub fn range(&self) -> RangeInclusive<usize> {
        let count = |bound: i32| bound.try_into().unwrap_or(0);
        count(self.spec.min_replicas.unwrap_or(1))..=count(self.spec.max_replicas)
    }
}

/// A bound that is written as a count, or as a percentage of `whole` that is rounded up.
pub fn scaled_up(bound: &str, whole: usize) -> Option<usize> {
    match bound.strip_suffix('%') {
        Some(percent) => Some(percent.parse::<usize>().ok()?.saturating_mul(whole).div_ceil(100)),
        None => bound.parse().ok(),
    }
}

/// Kept as the Job that it starts.
impl From<CronJob> for Workload {
    fn from(CronJob { metadata, spec }: CronJob) -> Self {
        let spec = WorkloadSpec { suspend: spec.suspend, ..spec.job_template.spec };
        Self { metadata, spec, ..Self::default() }
    }
}

impl From<Workload> for CronJob {
    fn from(Workload { metadata, spec, .. }: Workload) -> Self {
        let suspend = spec.suspend;
        let job_template = JobTemplate { spec: WorkloadSpec { suspend: false, ..spec } };
        Self { metadata, spec: CronJobSpec { suspend, job_template } }
    }
}

impl From<ReplicationController> for Workload {
    fn from(ReplicationController { metadata, spec, status }: ReplicationController) -> Self {
        let ReplicationControllerSpec { replicas, selector, template } = spec;
        // Left out, the selector is made of the template's labels.
        let selector = if selector.is_empty() { template.metadata.labels.clone() } else { selector };
        let spec = WorkloadSpec { replicas, selector: Some(selector.into()), template, ..WorkloadSpec::default() };
        Self { metadata, spec, status, ..Self::default() }
    }
}

impl From<Workload> for ReplicationController {
    fn from(Workload { metadata, spec, status, .. }: Workload) -> Self {
        let selector = spec.selector.unwrap_or_default().match_labels;
        let spec = ReplicationControllerSpec { replicas: spec.replicas, selector, template: spec.template };
        Self { metadata, spec, status }
    }
}
