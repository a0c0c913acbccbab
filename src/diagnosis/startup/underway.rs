//! Nothing has gone wrong so far.

use super::rule::{Placed, StartupRule, placed_but};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Underway {
    /// Whether the kubelet has reported on it.
    acknowledged: bool,
}

impl StartupRule for Underway {
    fn code(&self) -> &'static str {
        "starting"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        Some(Self { acknowledged: placed.pod.started.is_some() || !placed.pod.status().unfinished.is_empty() })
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
