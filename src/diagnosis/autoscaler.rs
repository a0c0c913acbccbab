//! What a node autoscaler last said about a pod.

use crate::cluster::Cluster;
use crate::model::{Event, Kind, Pod, Text, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScaleUp {
    pub karpenter: bool,
    /// Whether a node is on its way.
    pub coming: bool,
    pub message: Text,
    pub at: Option<Time>,
}

pub fn is_karpenter(event: &Event) -> bool {
    event.reporter().contains("karpenter") || event.reporter().starts_with("eks-auto-mode")
}

impl ScaleUp {
    pub(super) fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let is_autoscalers = |event: &Event| is_karpenter(event) || event.reason.ends_with("ScaleUp");
        let event = cluster.last_event(Kind::Pod, &pod.key, pod.uid, is_autoscalers)?;
        let coming = matches!(event.reason.as_str(), "Nominated" | "TriggeredScaleUp");
        Some(Self { karpenter: is_karpenter(event), coming, message: event.message.clone(), at: event.last_seen() })
    }
}
