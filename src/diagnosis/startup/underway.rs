//! Nothing has gone wrong so far.

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::words::Wording;

entries! {
    STARTING = "starting",
        "Nothing has gone wrong so far",
        "Wait while its images are pulled and its volumes set up. If that lasts, read the pod's events and the \
         kubelet's log";
    SILENT = "kubelet-silent",
        "The kubelet of its node has not reported on it",
        "Check on {node|its node} that the kubelet and the container runtime respond (journalctl -u kubelet, crictl \
         ps), and restart them if not";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Underway {
    /// Whether the kubelet has reported on it.
    acknowledged: bool,
    /// Whether it has had ample time to.
    is_ignored: bool,
}

impl Rule for Underway {
    fn entry(&self) -> &'static Entry {
        if self.is_ignored { &SILENT } else { &STARTING }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let node = inquiry.pod.and_then(|pod| pod.node.clone()).unwrap_or_default();
        vec![self.entry().step(inquiry.describe(), &[("node", &node)])]
    }
}

impl StartupRule for Underway {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let acknowledged = placed.pod.started.is_some() || !placed.pod.status().unfinished.is_empty();
        Some(Self { acknowledged, is_ignored: !acknowledged && placed.is_overdue() })
    }

    fn is_stuck(&self, placed: &Placed<'_>) -> bool {
        placed.is_overdue()
    }

    fn words(&self, node: &str) -> Wording {
        if self.acknowledged {
            let clause = "its containers are still being created, with no failure reported";
            placed_but(node, format!("still starting on {node}"), clause, "")
        } else {
            placed_but(
                node,
                format!("no word from the kubelet of {node}"),
                "the kubelet there has not reported on it yet",
                "",
            )
        }
    }
}
