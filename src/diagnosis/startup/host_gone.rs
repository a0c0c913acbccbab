//! The pod's node no longer exists.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Kind;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct HostGone;

impl StartupRule for HostGone {
    fn code(&self) -> &'static str {
        "placed-node-gone"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let Placed { cluster, pod, .. } = *placed;
        (cluster.node_of(pod).is_none() && cluster.coverage.gap(Kind::Node).is_none()).then_some(Self)
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(node, format!("its node is gone: {node}"), "no such node exists", "")
    }
}
