//! The pod's node is not ready.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Text;
use crate::words::Wording;

/// With the message of the Ready condition.
#[derive(Clone, Debug, PartialEq)]
pub struct HostNotReady(Text);

impl StartupRule for HostNotReady {
    fn code(&self) -> &'static str {
        "placed-node-not-ready"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        Some(Self(placed.cluster.node_of(placed.pod)?.node.unready()?.message.clone()))
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(node, format!("its node is not ready: {node}"), "that node is not ready", &self.0)
    }
}
