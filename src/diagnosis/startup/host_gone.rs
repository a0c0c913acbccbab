//! The pod's node no longer exists.

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::model::Kind;
use crate::words::Wording;

entries! {
    GONE = "placed-node-gone",
        "Its node no longer exists",
        "Delete the pod, so that its controller makes another. If a template names the node in nodeName, take that \
         out";
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostGone;

impl Rule for HostGone {
    fn entry(&self) -> &'static Entry {
        &GONE
    }
}

impl StartupRule for HostGone {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let Placed { cluster, pod, .. } = *placed;
        (cluster.node_of(pod).is_none() && cluster.coverage.gap(Kind::Node).is_none()).then_some(Self)
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(node, format!("its node is gone: {node}"), "no such node exists", "")
    }
}
