//! Nodes.

use std::sync::Arc;

use super::labels::{BETA_ZONE_LABEL, INSTANCE_TYPE_LABEL, Labels, ZONE_LABEL};
use super::macros::api_structs;
use super::meta::{Condition, Meta};
use super::resources::{ResourceList, Resources};
use super::taints::Taint;
use super::text::Text;

/// The most that Kubernetes supports in one cluster.
pub const MAX_NODES: usize = 5_000;

/// The labels by which providers name a node's pool, the most specific first.
const POOL_LABELS: [&str; 11] = [
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "k8s.scaleway.com/pool",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "kops.k8s.io/instancegroup",
    "nodepool",
    "pool",
];

api_structs! {
    pub struct Node {
        pub metadata: Meta,
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        #[serde(rename = "providerID")]
        pub provider_id: Text,
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
    }

    pub struct NodeStatus {
        pub allocatable: ResourceList,
        /// What an autoscaler counts against its limits.
        pub capacity: ResourceList,
        pub conditions: Vec<Arc<Condition>>,
        pub images: Vec<Arc<Image>>,
        pub node_info: NodeSystemInfo,
        pub declared_features: Vec<Text>,
    }

    pub struct Image {
        pub names: Vec<Text>,
        pub size_bytes: i64,
    }

    pub struct NodeSystemInfo {
        pub kubelet_version: Text,
    }
}

impl Node {
    pub fn name(&self) -> &Text {
        &self.metadata.name
    }

    pub fn labels(&self) -> &Labels {
        &self.metadata.labels
    }

    pub fn zone(&self) -> Option<&Text> {
        self.labels().get(ZONE_LABEL).or_else(|| self.labels().get(BETA_ZONE_LABEL))
    }

    pub fn instance_type(&self) -> Option<&Text> {
        self.labels().get(INSTANCE_TYPE_LABEL).or_else(|| self.labels().get("beta.kubernetes.io/instance-type"))
    }

    /// The provider's name for the node's pool, else the node's role.
    pub fn providers_pool(&self) -> Option<Text> {
        let role = || self.labels().keys().find_map(|key| key.strip_prefix("node-role.kubernetes.io/")).map(Text::new);
        POOL_LABELS.iter().find_map(|key| self.labels().get(key)).cloned().or_else(role)
    }

    /// A machine has whole cores, whatever stands in for its capacity.
    pub fn capacity(&self) -> Resources {
        let mut capacity = Resources::from(&self.status.capacity.or(&self.status.allocatable));
        capacity.cpu = capacity.cpu.saturating_add(999) / 1000 * 1000;
        capacity
    }

    /// The Ready condition, if it is there and not true.
    pub fn unready(&self) -> Option<&Arc<Condition>> {
        self.status.conditions.iter().find(|condition| condition.kind == "Ready" && !condition.is_true())
    }

    /// Whether its kubelet has stopped answering, so that nothing confirms the start or the end of a pod.
    pub fn is_silent(&self) -> bool {
        self.unready().is_some_and(|ready| ready.status == "Unknown")
    }

    /// The kubelet's pressure conditions that hold, such as `MemoryPressure`.
    pub fn pressures(&self) -> impl Iterator<Item = &Text> {
        let holds = |condition: &&Arc<Condition>| condition.kind.ends_with("Pressure") && condition.is_true();
        self.status.conditions.iter().filter(holds).map(|condition| &condition.kind)
    }
}
