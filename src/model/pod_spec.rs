//! What a pod asks for. Replicas share one of these.

use std::fmt;
use std::sync::Arc;

use super::affinity::{Affinity, SpreadConstraint};
use super::annotations::Annotations;
use super::labels::Labels;
use super::macros::{api_enums, api_structs};
use super::meta::{Meta, Named};
use super::node::Node;
use super::resources::{Requirements, ResourceList};
use super::storage::{Disks, PvcSpec};
use super::taints::Toleration;
use super::text::Text;

pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

api_structs! {
    pub struct PodSpec {
        pub containers: Arc<[Container]>,
        pub init_containers: Arc<[Container]>,
        /// Requests and limits of the pod as a whole.
        pub resources: Requirements,
        pub overhead: ResourceList,
        /// Only kept in a template. A pod's own is [`Pod::node`](super::Pod::node), so that replicas stay equal.
        pub node_name: Text,
        pub node_selector: Labels,
        pub affinity: Arc<Affinity>,
        pub tolerations: Arc<[Toleration]>,
        pub topology_spread_constraints: Vec<SpreadConstraint>,
        pub volumes: Vec<Volume>,
        pub resource_claims: Vec<PodResourceClaim>,
        pub scheduling_gates: Vec<Named>,
        pub scheduler_name: Text,
        pub priority: Option<i32>,
        pub priority_class_name: Text,
        pub preemption_policy: Option<PreemptionPolicy>,
        pub runtime_class_name: Text,
        pub active_deadline_seconds: Option<i64>,
        pub host_network: bool,
        pub host_users: Option<bool>,
        /// Membership of a gang, under its name in 1.35 and from 1.36.
        pub workload_ref: Option<Box<WorkloadRef>>,
        pub scheduling_group: Option<Box<SchedulingGroup>>,
        #[serde(skip)]
        pub marks: AdmissionMarks,
    }

    /// What a pod's annotations say of admission's changes, and of its gang. It is kept here, where replicas share it.
    pub struct AdmissionMarks {
        pub by_limit_range: bool,
        /// The name of the VerticalPodAutoscaler that set its requests.
        pub vpa: Text,
        /// Whether it asks its node's autoscaler not to disrupt it.
        pub is_pinned: bool,
        pub gang: Annotations,
    }

    pub struct WorkloadRef {
        pub name: Text,
        pub pod_group: Text,
        pub pod_group_replica_key: Text,
    }

    pub struct SchedulingGroup {
        pub pod_group_name: Text,
    }

    /// A part of which only the presence matters.
    pub struct Present {}

    pub struct Container {
        pub name: Text,
        pub image: Text,
        pub resources: Requirements,
        pub ports: Vec<Port>,
        pub restart_policy: Text,
        pub restart_policy_rules: Vec<RestartRule>,
        pub volume_mounts: Vec<VolumeMount>,
    }

    pub struct Port {
        pub container_port: i32,
        pub host_port: i32,
        #[serde(rename = "hostIP")]
        pub host_ip: Text,
        pub protocol: Protocol,
        /// How many of its container's ports before it were dropped, so that a patch can still name it by its index.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub dropped_before: Option<i32>,
    }

    pub struct RestartRule {
        pub action: Text,
    }

    pub struct VolumeMount {
        pub bind_mount_options: Vec<Text>,
    }

    pub struct Volume {
        pub name: Text,
        pub persistent_volume_claim: Option<PvcSource>,
        pub ephemeral: Option<Box<EphemeralSource>>,
        pub image: Option<ImageSource>,
        pub empty_dir: Option<Present>,
        #[serde(flatten)]
        pub disks: Disks,
    }

    pub struct PvcSource {
        pub claim_name: Text,
    }

    pub struct EphemeralSource {
        pub volume_claim_template: PvcTemplate,
    }

    pub struct PvcTemplate {
        pub metadata: Meta,
        pub spec: PvcSpec,
    }

    pub struct ImageSource {
        pub reference: Text,
    }

    pub struct PodResourceClaim {
        pub name: Text,
        pub resource_claim_name: Text,
        pub resource_claim_template_name: Text,
    }
}

api_enums! {
    #[serde(rename_all = "UPPERCASE")]
    pub enum Protocol {
        #[default]
        #[serde(alias = "")]
        Tcp,
        Udp,
        Sctp,
    }

    pub enum PreemptionPolicy {
        #[default]
        PreemptLowerPriority,
        Never,
    }
}

impl PodSpec {
    pub fn scheduler(&self) -> &str {
        self.scheduler_name.non_empty().map_or(DEFAULT_SCHEDULER, Text::as_str)
    }

    /// Whether the node selector and the required node affinity both hold for the node.
    pub fn admits(&self, node: &Node) -> bool {
        (self.node_selector.is_empty() || node.labels().contains_all(&self.node_selector))
            && self.affinity.node.required.as_ref().is_none_or(|terms| terms.matches(node))
    }

    pub fn sidecars(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().filter(|container| container.is_sidecar())
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(self.containers.iter())
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.all_containers().find(|container| container.name == name)
    }

    /// Replaces each container, init containers included.
    pub fn edit_containers(&mut self, mut edit: impl FnMut(&mut Container)) {
        for list in [&mut self.init_containers, &mut self.containers] {
            if !list.is_empty() {
                Arc::make_mut(list).iter_mut().for_each(&mut edit);
            }
        }
    }

    /// Drops the volumes, mounts and ports that can't bear on scheduling.
    pub fn trim(&mut self) {
        self.volumes.retain(|volume| *volume != Volume { name: volume.name.clone(), ..Volume::default() });
        self.volumes.shrink_to_fit();
        let host_network = self.host_network;
        self.edit_containers(|container| {
            let mut dropped = 0;
            container.ports.retain_mut(|port| {
                let is_kept = host_network || port.host_port > 0;
                port.dropped_before = port.dropped_before.or(Some(dropped).filter(|count| *count > 0));
                dropped += i32::from(!is_kept);
                is_kept
            });
            container.ports.shrink_to_fit();
            container.volume_mounts.retain(|mount| !mount.bind_mount_options.is_empty());
            container.volume_mounts.shrink_to_fit();
        });
    }
}

impl Container {
    /// For an init container: whether it keeps running beside the app.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl Port {
    fn address(&self) -> Option<&Text> {
        self.host_ip.non_empty().filter(|address| **address != "0.0.0.0")
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.host_port, self.protocol) == (other.host_port, other.protocol)
            && self.address().zip(other.address()).is_none_or(|(own, theirs)| own == theirs)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(address) = self.address() {
            write!(f, "{address}:")?;
        }
        write!(f, "{}/{}", self.host_port, format!("{:?}", self.protocol).to_uppercase())
    }
}
