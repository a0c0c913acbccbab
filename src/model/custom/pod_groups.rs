//! The objects by which schedulers know a gang: Volcano's, with its queues, and those of the others.

use crate::model::labels::TextMap;
use crate::model::macros::{api_enums, api_structs};
use crate::model::meta::{Condition, Meta};
use crate::model::resources::ResourceList;
use crate::model::text::Text;

pub const VERSION: &str = "scheduling.volcano.sh/v1beta1";
pub const COSCHEDULING_VERSION: &str = "scheduling.x-k8s.io/v1alpha1";
pub const KAI_VERSION: &str = "scheduling.run.ai/v2alpha2";

api_structs! {
    /// The fields of all the kinds of this name together.
    pub struct PodGroup {
        pub metadata: Meta,
        pub spec: PodGroupSpec,
        pub status: PodGroupStatus,
    }

    pub struct PodGroupSpec {
        pub queue: Text,
        pub min_member: usize,
        pub min_task_member: TextMap<usize>,
        pub min_resources: Option<ResourceList>,
        pub priority_class_name: Text,
        pub network_topology: Option<Unread>,
        pub sub_group_policy: Vec<Unread>,
        pub sub_groups: Vec<Unread>,
        pub scheduling_policy: GangPolicy,
        pub scheduling_constraints: Option<Unread>,
    }

    /// A part that is not modelled, so that only its presence matters.
    pub struct Unread {}

    /// Without `gang`, its pods are placed one by one.
    pub struct GangPolicy {
        pub gang: Option<GangSize>,
    }

    pub struct GangSize {
        pub min_count: usize,
    }

    pub struct PodGroupStatus {
        pub phase: GroupPhase,
        pub succeeded: usize,
        pub conditions: Vec<Condition>,
        pub scheduling_conditions: Vec<SchedulingCondition>,
    }

    pub struct SchedulingCondition {
        pub message: Text,
        pub reasons: Vec<Condition>,
    }

    /// Where Kubernetes 1.35 keeps the sizes of its own gangs. Its kind is called Workload.
    pub struct GangWorkload {
        pub metadata: Meta,
        pub spec: GangWorkloadSpec,
    }

    pub struct GangWorkloadSpec {
        pub pod_groups: Vec<NamedPolicy>,
    }

    pub struct NamedPolicy {
        pub name: Text,
        pub policy: GangPolicy,
    }

    pub struct Queue {
        pub metadata: Meta,
        pub spec: QueueSpec,
        pub status: QueueStatus,
    }

    pub struct QueueSpec {
        pub weight: Option<i64>,
        pub capability: ResourceList,
        pub guarantee: Guarantee,
        pub deserved: ResourceList,
        pub priority: i32,
        pub parent: Text,
    }

    pub struct Guarantee {
        pub resource: ResourceList,
    }

    pub struct QueueStatus {
        pub state: Text,
    }
}

api_enums! {
    pub enum GroupPhase {
        #[default]
        #[serde(alias = "")]
        Pending,
        Inqueue,
        Running,
        #[serde(alias = "Finished")]
        Completed,
        #[serde(other)]
        Unknown,
    }
}

impl Queue {
    /// A manifest has no state.
    pub fn is_open(&self) -> bool {
        matches!(self.status.state.as_str(), "" | "Open")
    }
}
