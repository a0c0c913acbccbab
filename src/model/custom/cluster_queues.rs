//! Kueue's objects, in the fields that `v1beta1` and `v1beta2` have between them.

use std::sync::Arc;

use crate::model::labels::{LabelSelector, Labels, TextMap};
use crate::model::macros::{api_enums, api_structs};
use crate::model::meta::{Condition, Meta, Time};
use crate::model::quantity::Quantity;
use crate::model::resources::ResourceList;
use crate::model::taints::{Taint, Toleration};
use crate::model::text::Text;
use crate::model::workload::PodTemplate;

pub const V1BETA2: &str = "kueue.x-k8s.io/v1beta2";
pub const V1BETA1: &str = "kueue.x-k8s.io/v1beta1";
pub const V1ALPHA1: &str = "kueue.x-k8s.io/v1alpha1";

pub const QUOTA_RESERVED: &str = "QuotaReserved";
pub const ADMITTED: &str = "Admitted";
pub const EVICTED: &str = "Evicted";
pub const FINISHED: &str = "Finished";

api_structs! {
    /// A job's place in a queue. Its kind is called Workload.
    pub struct QueuedWorkload {
        pub metadata: Meta,
        pub spec: QueuedWorkloadSpec,
        pub status: QueuedWorkloadStatus,
    }

    pub struct QueuedWorkloadSpec {
        pub queue_name: Text,
        pub priority: i32,
        pub active: Option<bool>,
        pub pod_sets: Vec<PodSet>,
    }

    pub struct PodSet {
        pub name: Text,
        pub count: Option<usize>,
        pub min_count: Option<usize>,
        pub template: PodTemplate,
    }

    pub struct QueuedWorkloadStatus {
        pub conditions: Vec<Condition>,
        pub admission: Option<Admission>,
        pub admission_checks: Vec<CheckState>,
        pub resource_requests: Vec<PodSetRequest>,
        pub reclaimable_pods: Vec<ReclaimablePods>,
        pub requeue_state: Option<RequeueState>,
    }

    pub struct Admission {
        pub cluster_queue: Text,
        pub pod_set_assignments: Vec<PodSetAssignment>,
    }

    pub struct PodSetAssignment {
        pub name: Text,
        pub count: Option<usize>,
        /// By resource.
        pub flavors: TextMap<Text>,
        pub resource_usage: ResourceList,
    }

    pub struct CheckState {
        pub name: Text,
        pub state: Text,
        pub message: Text,
    }

    pub struct PodSetRequest {
        pub name: Text,
        pub resources: ResourceList,
    }

    pub struct ReclaimablePods {
        pub name: Text,
        pub count: usize,
    }

    pub struct RequeueState {
        pub requeue_at: Option<Time>,
    }

    pub struct LocalQueue {
        pub metadata: Meta,
        pub spec: LocalQueueSpec,
    }

    pub struct LocalQueueSpec {
        pub cluster_queue: Text,
        pub stop_policy: StopPolicy,
    }

    pub struct ClusterQueue {
        pub metadata: Meta,
        pub spec: ClusterQueueSpec,
        pub status: ClusterQueueStatus,
    }

    pub struct ClusterQueueSpec {
        #[serde(alias = "cohort")]
        pub cohort_name: Text,
        /// Without one, no namespace may use it.
        pub namespace_selector: Option<LabelSelector>,
        pub queueing_strategy: QueueingStrategy,
        pub stop_policy: StopPolicy,
        pub preemption: QueuePreemption,
        pub flavor_fungibility: FlavorFungibility,
        pub admission_checks: Vec<Text>,
        pub admission_checks_strategy: ChecksStrategy,
        pub admission_scope: Option<AdmissionScope>,
        pub resource_groups: Vec<ResourceGroup>,
    }

    pub struct QueuePreemption {
        pub within_cluster_queue: Preemptible,
        pub reclaim_within_cohort: Preemptible,
        pub borrow_within_cohort: BorrowWithinCohort,
    }

    pub struct BorrowWithinCohort {
        pub policy: Preemptible,
        pub max_priority_threshold: Option<i32>,
    }

    pub struct FlavorFungibility {
        pub when_can_borrow: Option<FlavorSearch>,
        pub when_can_preempt: Option<FlavorSearch>,
        pub preference: FlavorPreference,
    }

    pub struct ChecksStrategy {
        pub admission_checks: Vec<CheckRule>,
    }

    pub struct CheckRule {
        pub name: Text,
        pub on_flavors: Vec<Text>,
    }

    pub struct AdmissionScope {
        pub admission_mode: AdmissionMode,
    }

    pub struct ResourceGroup {
        pub covered_resources: Vec<Text>,
        pub flavors: Vec<FlavorQuotas>,
    }

    pub struct FlavorQuotas {
        pub name: Text,
        pub resources: Vec<ResourceQuota>,
    }

    pub struct ResourceQuota {
        pub name: Text,
        pub nominal_quota: Quantity,
        pub borrowing_limit: Option<Quantity>,
        pub lending_limit: Option<Quantity>,
    }

    pub struct ClusterQueueStatus {
        pub conditions: Vec<Condition>,
        pub reserving_workloads: usize,
    }

    pub struct Cohort {
        pub metadata: Meta,
        pub spec: CohortSpec,
    }

    pub struct CohortSpec {
        #[serde(alias = "parent")]
        pub parent_name: Text,
        pub resource_groups: Vec<ResourceGroup>,
    }

    pub struct ResourceFlavor {
        pub metadata: Meta,
        pub spec: Arc<FlavorSpec>,
    }

    pub struct FlavorSpec {
        pub node_labels: Labels,
        pub node_taints: Vec<Taint>,
        pub tolerations: Vec<Toleration>,
        pub topology_name: Text,
    }

    pub struct WorkloadPriorityClass {
        pub metadata: Meta,
        pub value: i32,
    }
}

api_enums! {
    pub enum StopPolicy {
        Hold,
        HoldAndDrain,
        #[default]
        #[serde(other)]
        None,
    }

    pub enum QueueingStrategy {
        #[serde(rename = "StrictFIFO")]
        Strict,
        #[default]
        #[serde(rename = "BestEffortFIFO", other)]
        BestEffort,
    }

    pub enum Preemptible {
        LowerPriority,
        LowerOrNewerEqualPriority,
        Any,
        #[default]
        #[serde(other)]
        Never,
    }

    pub enum FlavorSearch {
        TryNextFlavor,
        /// In `v1beta1` it is `Borrow` or `Preempt`.
        #[default]
        #[serde(other)]
        MayStopSearch,
    }

    pub enum FlavorPreference {
        PreemptionOverBorrowing,
        #[default]
        #[serde(other)]
        BorrowingOverPreemption,
    }

    pub enum AdmissionMode {
        UsageBasedAdmissionFairSharing,
        #[default]
        #[serde(other)]
        NoAdmissionFairSharing,
    }
}

impl QueuedWorkload {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(Condition::is_true)
    }

    pub fn is_active(&self) -> bool {
        self.spec.active != Some(false)
    }

    /// Without those that have ended and need no quota any more.
    pub fn pods_left(&self, pod_set: &PodSet) -> usize {
        let ended = self.status.reclaimable_pods.iter().find(|own| own.name == pod_set.name);
        pod_set.count.unwrap_or(1).saturating_sub(ended.map_or(0, |own| own.count))
    }

    pub fn trim(&mut self) {
        self.status.conditions.retain(|own| [QUOTA_RESERVED, ADMITTED, EVICTED].contains(&own.kind.as_str()));
        self.status.conditions.shrink_to_fit();
    }
}
