//! Pods, of which there may be 150,000: what is shared sits behind an `Arc`, and what is rare behind a `Box`.

use std::sync::{Arc, LazyLock};

use super::api::group_of;
use super::labels::Labels;
use super::macros::{api_enums, api_structs};
use super::meta::{Condition, Key, Owner, Time, Uid};
use super::pod_spec::{PodSpec, Volume};
use super::resources::{Requirements, ResourceList};
use super::text::Text;
use super::workload_id::WorkloadId;
use super::workload_kind::{ControllerType, WorkloadKind};

pub const CRASH_LOOP: &str = "CrashLoopBackOff";
/// Of a container that has done its work, while another keeps the pod running.
pub const COMPLETED: &str = "Completed";
/// The Job controller takes it off as soon as the pod is deleted.
pub const JOB_TRACKING_FINALIZER: &str = "batch.kubernetes.io/job-tracking";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub key: Key,
    pub uid: Uid,
    pub labels: Labels,
    /// The controlling owner.
    pub owner: Option<Arc<Owner>>,
    pub spec: Arc<PodSpec>,
    pub node: Option<Text>,
    pub phase: Phase,
    pub ready: bool,
    pub created: Option<Time>,
    /// When it got its node.
    pub placed: Option<Time>,
    pub started: Option<Time>,
    /// When its grace period ends, if it is terminating.
    pub deleted: Option<Time>,
    pub status: Option<Box<PodStatus>>,
}

api_enums! {
    pub enum Phase {
        #[default]
        Pending,
        Running,
        Succeeded,
        Failed,
        #[serde(other)]
        Unknown,
    }
}

api_structs! {
    /// The parts of a status that a healthy running pod has no use for.
    pub struct PodStatus {
        /// The `PodScheduled` condition, while the pod is Pending.
        pub scheduled: Option<Condition>,
        pub nominated_node: Option<Text>,
        /// Why the kubelet failed the pod, such as `OutOfcpu`.
        pub reason: Text,
        pub message: Text,
        /// The scheduler is evicting it for another pod.
        pub preempted: bool,
        /// Containers that aren't up, and init containers that aren't done.
        pub unfinished: Vec<Unfinished>,
        pub resize: Resize,
        pub claims: Vec<ClaimStatus>,
        /// While it is terminating.
        pub finalizers: Vec<Text>,
    }

    pub struct Unfinished {
        pub container: Text,
        pub init: bool,
        /// Empty for an init container that is still running.
        pub reason: Text,
        pub message: Text,
        pub restarts: i32,
    }

    /// What the node holds for a pod, where that differs from its spec.
    pub struct Resize {
        pub containers: Vec<Held>,
        pub pod: Option<Held>,
        pub infeasible: bool,
    }

    pub struct Held {
        pub name: Text,
        pub actual: Requirements,
        pub allocated: ResourceList,
    }

    /// The claim that was made from one of the pod's device claim templates.
    pub struct ClaimStatus {
        pub name: Text,
        pub resource_claim_name: Text,
    }
}

impl Pod {
    pub fn namespace(&self) -> &Text {
        &self.key.namespace
    }

    pub fn name(&self) -> &Text {
        &self.key.name
    }

    pub fn status(&self) -> &PodStatus {
        static NONE: LazyLock<PodStatus> = LazyLock::new(PodStatus::default);
        self.status.as_deref().unwrap_or(&NONE)
    }

    pub fn priority(&self) -> i32 {
        self.spec.priority.unwrap_or(0)
    }

    /// The number at the end of its name, as a StatefulSet gives it.
    pub fn ordinal(&self) -> Option<usize> {
        self.name().rsplit_once('-')?.1.parse().ok()
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted.is_some()
    }

    /// The node whose room it takes.
    pub fn occupied_node(&self) -> Option<&Text> {
        self.node.as_ref().filter(|_| !self.is_finished())
    }

    /// Whether the kubelet turned it away on arrival, as opposed to evicting it later.
    pub fn was_refused(&self) -> bool {
        const REASONS: [&str; 11] = [
            "AppArmor",
            "SMTAlignmentError",
            "NodeAffinity",
            "NodePorts",
            "NodeName",
            "TaintToleration",
            "UnexpectedAdmissionError",
            "TopologyAffinityError",
            "SysctlForbidden",
            "PodOSNotSupported",
            "VolumeAttachmentLimitExceeded",
        ];
        let status = self.status();
        self.phase == Phase::Failed
            && (status.reason.starts_with("OutOf")
                || REASONS.contains(&status.reason.as_str())
                || status.message.starts_with("Pod was rejected")
                || status.message.starts_with("Pod The node had condition"))
    }

    /// The first container for which the kubelet reports more than that it is on its way.
    pub fn troubled_container(&self) -> Option<&Unfinished> {
        let is_calm = |reason: &str| matches!(reason, "" | "ContainerCreating" | "PodInitializing");
        self.status().unfinished.iter().find(|container| !is_calm(&container.reason))
    }

    /// Whether it should be running and has yet to start.
    pub fn is_waiting(&self) -> bool {
        (self.phase == Phase::Pending || self.was_refused()) && !self.is_terminating()
    }

    /// Its own controller, which for a Deployment's pod is the ReplicaSet. The node of a mirror pod is none.
    pub fn controller(&self) -> Option<WorkloadId> {
        let owner = self.owner.as_ref().filter(|_| !self.is_mirror())?;
        Some(WorkloadId::of_owner(self.namespace(), owner))
    }

    /// Whether it claims volumes or devices.
    pub fn has_claims(&self) -> bool {
        self.claims().next().is_some() || !self.spec.resource_claims.is_empty()
    }

    /// Whether its own controller is of this type.
    pub fn is_managed_by(&self, controller: ControllerType) -> bool {
        let kind = |owner: &Arc<Owner>| WorkloadKind::of_owner(&owner.api_version, &owner.kind);
        self.owner.as_ref().is_some_and(|owner| kind(owner).controller_type() == controller)
    }

    /// Whether it stands in for a static pod, which the kubelet runs from a file.
    pub fn is_mirror(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.kind == "Node" && group_of(&owner.api_version).is_empty())
    }

    /// Whether it belongs to its node: a DaemonSet's pod, or the mirror of a static one.
    pub fn is_tied_to_node(&self) -> bool {
        self.is_managed_by(ControllerType::DaemonSet) || self.is_mirror()
    }

    /// The claim behind one of its volumes, if there is one.
    pub fn claim_of(&self, volume: &Volume) -> Option<Key> {
        match &volume.persistent_volume_claim {
            Some(source) => Some(self.key.sibling(&source.claim_name)),
            None => {
                volume.ephemeral.as_ref().map(|_| self.key.sibling(&format!("{}-{}", self.name(), volume.name).into()))
            }
        }
    }

    pub fn claims(&self) -> impl Iterator<Item = Key> {
        self.spec.volumes.iter().filter_map(|volume| self.claim_of(volume))
    }

    /// The pod as it stood before it was placed.
    pub fn unplaced(&self) -> Self {
        let claims = &self.status().claims;
        let status =
            (!claims.is_empty()).then(|| Box::new(PodStatus { claims: claims.clone(), ..PodStatus::default() }));
        Self {
            node: None,
            phase: Phase::Pending,
            ready: false,
            placed: None,
            started: None,
            deleted: None,
            status,
            ..self.clone()
        }
    }
}

impl Unfinished {
    /// How its last run ended, if that is known.
    pub fn last_exit(&self) -> Option<&Text> {
        Some(&self.message).filter(|message| message.contains("exit code"))
    }
}
