//! Objects that set rules for pods: namespaces, services, budgets, quotas and classes.

use super::labels::{LabelSelector, Labels, Operator, TextMap};
use super::macros::api_structs;
use super::meta::{Condition, Meta, Time};
use super::pod::Pod;
use super::pod_spec::PreemptionPolicy;
use super::quantity::Quantity;
use super::resources::ResourceList;
use super::taints::Toleration;
use super::text::Text;

/// The reason by which a budget says that its controller can't count its pods.
pub const PDB_SYNC_FAILED: &str = "SyncFailed";

api_structs! {
    pub struct Namespace {
        pub metadata: Meta,
    }

    /// Its selector feeds the default spread constraints.
    pub struct Service {
        pub metadata: Meta,
        pub spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        pub selector: Labels,
    }

    pub struct Pdb {
        pub metadata: Meta,
        pub spec: PdbSpec,
        pub status: PdbStatus,
    }

    pub struct PdbSpec {
        pub selector: Option<LabelSelector>,
        pub unhealthy_pod_eviction_policy: Text,
        /// Each a count or a percentage, and empty if unset.
        pub min_available: Text,
        pub max_unavailable: Text,
    }

    pub struct PdbStatus {
        pub disruptions_allowed: i32,
        pub current_healthy: i32,
        pub desired_healthy: i32,
        pub disrupted_pods: TextMap<Time>,
        pub conditions: Vec<Condition>,
    }

    pub struct Quota {
        pub metadata: Meta,
        pub spec: QuotaSpec,
        pub status: QuotaStatus,
    }

    pub struct QuotaSpec {
        pub hard: ResourceList,
        pub scopes: Vec<Text>,
        pub scope_selector: Option<ScopeSelector>,
    }

    pub struct ScopeSelector {
        pub match_expressions: Vec<ScopeRequirement>,
    }

    pub struct ScopeRequirement {
        pub scope_name: Text,
        pub operator: Operator,
        pub values: Vec<Text>,
    }

    pub struct QuotaStatus {
        pub used: ResourceList,
    }

    pub struct LimitRange {
        pub metadata: Meta,
        pub spec: LimitRangeSpec,
    }

    pub struct LimitRangeSpec {
        pub limits: Vec<LimitRule>,
    }

    pub struct LimitRule {
        #[serde(rename = "type")]
        pub scope: Text,
        pub min: ResourceList,
        pub max: ResourceList,
        pub default: ResourceList,
        pub default_request: ResourceList,
        pub max_limit_request_ratio: ResourceList,
    }

    pub struct PriorityClass {
        pub metadata: Meta,
        pub value: i32,
        pub global_default: bool,
        pub preemption_policy: Option<PreemptionPolicy>,
    }

    pub struct RuntimeClass {
        pub metadata: Meta,
        pub overhead: RuntimeOverhead,
        pub scheduling: RuntimeScheduling,
    }

    pub struct RuntimeOverhead {
        pub pod_fixed: ResourceList,
    }

    pub struct RuntimeScheduling {
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
    }
}

impl Pdb {
    pub fn selects(&self, pod: &Pod) -> bool {
        self.metadata.namespace == *pod.namespace()
            && self.spec.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }
}

impl LimitRange {
    /// In each rule that has one for the resource.
    pub fn set_default_request(&mut self, resource: &Text, amount: Quantity) {
        for rule in self.spec.limits.iter_mut().filter(|rule| rule.scope == "Container") {
            if rule.default_requests().has(resource) {
                rule.default_request = rule.default_request.with(resource.clone(), amount);
            }
        }
    }

    pub fn container_rules(&self) -> impl Iterator<Item = &LimitRule> {
        self.spec.limits.iter().filter(|rule| rule.scope == "Container")
    }
}

/// The API server fills these in, but a manifest has yet to go through it.
impl LimitRule {
    pub fn default_limits(&self) -> ResourceList {
        self.default.or(&self.max)
    }

    pub fn default_requests(&self) -> ResourceList {
        self.default_request.or(&self.default_limits()).or(&self.min)
    }
}
