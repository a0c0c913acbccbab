//! Why a pod that has a node isn't running yet.

use chrono::TimeDelta;

use crate::cluster::Cluster;
use crate::model::{Kind, Pod, Text, Time, Unfinished};

/// Longer than most images take to pull.
const STARTUP_TIMEOUT: TimeDelta = TimeDelta::minutes(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Startup {
    /// The kubelet turned it away. `bypassed`: its template names the node, so no scheduler checked it.
    Refused {
        bypassed: bool,
    },
    NodeGone,
    /// With the message of the node's Ready condition.
    NodeNotReady(Text),
    ImagePull {
        image: Text,
        container: Unfinished,
    },
    /// A container that can't be created, or an init container that fails.
    Failing(Unfinished),
    InitRunning(Text),
    /// These carry the message of the kubelet's or a controller's last event.
    Attach(Text),
    Mount(Text),
    Sandbox(Text),
    Devices(Text),
    /// Nothing has gone wrong so far. `acknowledged`: the kubelet has reported on it.
    Underway {
        acknowledged: bool,
    },
}

impl Startup {
    pub(super) fn of(cluster: &Cluster, pod: &Pod) -> Self {
        if pod.was_refused() {
            let template = cluster.workload(&cluster.workload_of(pod)).map(|workload| &workload.spec.template.spec);
            return Self::Refused { bypassed: template.is_some_and(|spec| !spec.node_name.is_empty()) };
        }
        match cluster.node_of(pod).map(|node| node.node.unready()) {
            None if cluster.coverage.gap(Kind::Node).is_none() => return Self::NodeGone,
            Some(Some(condition)) => return Self::NodeNotReady(condition.message.clone()),
            _ => {}
        }
        let unfinished = &pod.status().unfinished;
        let is_calm =
            |container: &&Unfinished| matches!(container.reason.as_str(), "" | "ContainerCreating" | "PodInitializing");
        if let Some(container) = unfinished.iter().find(|container| !is_calm(container)) {
            let spec = pod.spec.all_containers().find(|spec| spec.name == container.container);
            return match spec
                .filter(|_| container.reason.contains("Image") || container.reason == "RegistryUnavailable")
            {
                Some(spec) => Self::ImagePull { image: spec.image.clone(), container: container.clone() },
                None => Self::Failing(container.clone()),
            };
        }
        if let Some(running) = unfinished.iter().find(|container| container.reason.is_empty()) {
            return Self::InitRunning(running.container.clone());
        }
        let said = |reasons: &[&str], cause: fn(Text) -> Self| {
            let event =
                cluster.last_event(Kind::Pod, &pod.key, pod.uid, |event| reasons.contains(&event.reason.as_str()))?;
            Some(cause(event.message.clone()))
        };
        // A sandbox is only tried once volumes are up, and a failed attach makes the mount time out too.
        said(&["FailedCreatePodSandBox", "NetworkNotReady"], Self::Sandbox)
            .or_else(|| said(&["FailedPrepareDynamicResources"], Self::Devices))
            .or_else(|| said(&["FailedAttachVolume"], Self::Attach))
            .or_else(|| said(&["FailedMount", "FailedMapVolume"], Self::Mount))
            .unwrap_or(Self::Underway { acknowledged: pod.started.is_some() || !unfinished.is_empty() })
    }

    pub(super) fn is_stuck(&self, cluster: &Cluster, pod: &Pod, now: Time) -> bool {
        match self {
            // A refused pod stays around as a record, and thousands can pile up. It only matters while it is its
            // controller's latest try, and until that has made up for it.
            Self::Refused { .. } => {
                let id = cluster.workload_of(pod);
                let wanted = cluster.workload(&id).map_or(1, |workload| workload.wanted(&id.kind));
                let superseded = cluster.pods_of(&id).any(|other| other.created > pod.created && other.was_refused());
                !superseded && cluster.pods_of(&id).filter(|other| !other.is_finished()).count() < wanted
            }
            Self::InitRunning(_) | Self::Underway { .. } => {
                let placed = pod.status().scheduled.as_ref().and_then(|condition| condition.last_transition_time);
                placed.or(pod.created).is_some_and(|since| now - since > STARTUP_TIMEOUT)
            }
            _ => true,
        }
    }
}
