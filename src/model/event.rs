//! Events: what the scheduler, the kubelet, controllers and autoscalers said about an object.

use super::macros::api_structs;
use super::meta::{Meta, Reference, Time};
use super::text::Text;

/// The reasons by which Kubernetes' own components tell why a pod waits.
const WAIT_REASONS: [&str; 19] = [
    "Failed",
    "FailedToRetrieveImagePullSecret",
    "FailedCreatePodContainer",
    "VolumePermissionChangeInProgress",
    "FailedToCreateRoute",
    "CIDRNotAvailable",
    "FailedScheduling",
    "FailedCreate",
    "FailedMount",
    "FailedMapVolume",
    "FailedAttachVolume",
    "FailedCreatePodSandBox",
    "FailedPrepareDynamicResources",
    "FailedResourceClaimCreation",
    "NetworkNotReady",
    "ProvisioningFailed",
    "ExternalProvisioning",
    "FailedBinding",
    "VolumeMismatch",
];

/// The scheduler's word on where it has put a pod.
pub const PLACED_REASON: &str = "Scheduled";

/// Those that tell of a change which leaves no other trace.
const CHANGE_REASONS: [&str; 8] = [
    PLACED_REASON,
    "ScalingReplicaSet",
    "SuccessfulRescale",
    "RemovingNode",
    "NodeSchedulable",
    "NodeNotSchedulable",
    "NodeReady",
    "NodeNotReady",
];

api_structs! {
    /// Reads both `v1` and `events.k8s.io/v1`.
    pub struct Event {
        pub metadata: Meta,
        #[serde(alias = "regarding")]
        pub involved_object: Reference,
        pub reason: Text,
        #[serde(alias = "note")]
        pub message: Text,
        #[serde(alias = "deprecatedSource")]
        pub source: EventSource,
        #[serde(alias = "reportingController")]
        pub reporting_component: Text,
        #[serde(alias = "deprecatedLastTimestamp")]
        pub last_timestamp: Option<Time>,
        pub event_time: Option<Time>,
        pub series: Option<EventSeries>,
    }

    pub struct EventSource {
        pub component: Text,
    }

    pub struct EventSeries {
        pub last_observed_time: Option<Time>,
    }
}

impl Event {
    pub fn tells_of_a_wait(&self) -> bool {
        // Many controllers use the bare word.
        WAIT_REASONS.contains(&self.reason.as_str()) && (self.reason != "Failed" || self.involved_object.kind == "Pod")
    }

    pub fn tells_of_a_change(&self) -> bool {
        // Each pod on a node that isn't ready gets that event too.
        CHANGE_REASONS.contains(&self.reason.as_str())
            && (self.involved_object.kind == "Pod") == (self.reason == PLACED_REASON)
    }

    pub fn reporter(&self) -> &Text {
        self.source.component.non_empty().unwrap_or(&self.reporting_component)
    }

    pub fn last_seen(&self) -> Option<Time> {
        let repeated = self.series.as_ref().and_then(|series| series.last_observed_time);
        repeated.or(self.last_timestamp).or(self.event_time).or(self.metadata.creation_timestamp)
    }
}
