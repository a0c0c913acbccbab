//! The pod's node is not ready.

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::node_trouble::Trouble;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::words::Wording;

entries! {
    NOT_READY = "placed-node-not-ready",
        "Its node is not ready",
        "Get the node back to Ready, or replace it";
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostNotReady(Trouble);

impl Rule for HostNotReady {
    fn entry(&self) -> &'static Entry {
        &NOT_READY
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        self.0.next_steps(inquiry)
    }

    fn lead(&self) -> Option<Lead> {
        self.0.lead()
    }

    fn shared_cause(&self) -> Option<String> {
        self.0.shared_cause()
    }
}

impl StartupRule for HostNotReady {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let Placed { cluster, pod, .. } = *placed;
        let node = cluster.node_of(pod)?;
        let trouble = Trouble::of_unready(cluster, node)?;
        // The network plugin's own pods start on such a node, and what stops them is why it isn't ready.
        let needs_no_network = pod.spec.host_network && trouble.lead().is_some();
        let has_own_fault = !node.node.is_silent() && (needs_no_network || pod.troubled_container().is_some());
        (!has_own_fault).then_some(Self(trouble))
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(node, format!("its node is not ready: {node}"), "that node is not ready", "")
            .then_some(self.0.sentence())
    }
}
