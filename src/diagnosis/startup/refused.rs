//! The kubelet turned the pod away on arrival.

use super::rule::{Placed, StartupRule};
use crate::model::Text;
use crate::words::{Wording, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct Refused {
    reason: Text,
    message: Text,
    /// Its template names the node, so no scheduler checked it.
    bypassed: bool,
}

impl StartupRule for Refused {
    fn code(&self) -> &'static str {
        "kubelet-refused"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let Placed { cluster, pod, .. } = *placed;
        if !pod.was_refused() {
            return None;
        }
        let workload = cluster.workload(&cluster.workload_of(pod));
        let bypassed = workload.is_some_and(|workload| !workload.spec.template.spec.node_name.is_empty());
        Some(Self { reason: pod.status().reason.clone(), message: pod.status().message.clone(), bypassed })
    }

    fn is_stuck(&self, placed: &Placed<'_>) -> bool {
        // A refused pod stays around as a record, and thousands can pile up. It only matters while it is its
        // controller's latest try, and until that has made up for it.
        let Placed { cluster, pod, .. } = *placed;
        let id = cluster.workload_of(pod);
        let wanted = cluster.workload(&id).map_or(1, |workload| workload.wanted(&id.kind));
        let superseded = cluster.pods_of(&id).any(|other| other.created > pod.created && other.was_refused());
        !superseded && cluster.pods_of(&id).filter(|other| !other.is_finished()).count() < wanted
    }

    fn words(&self, node: &str) -> Wording {
        let message = self.message.trim_start_matches("Pod was rejected: ");
        Wording::new(
            format!("the kubelet refused it ({})", self.reason),
            quote::after(&format!("The kubelet of {node} refused it with {}", self.reason), message),
        )
        .then(if self.bypassed {
            "Its template sets nodeName, so no scheduler checked that it fits."
        } else {
            "It was created with nodeName, which bypasses the scheduler, or the node changed after it was placed."
        })
    }
}
