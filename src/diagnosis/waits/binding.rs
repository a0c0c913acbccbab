//! The pod fits and is nominated, so it waits for its volumes or devices to be bound.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::model::Text;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    node: Text,
}

impl WaitRule for Binding {
    fn code(&self) -> &'static str {
        "binding"
    }

    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        Some(Self { node: unplaced.facts.pod.status().nominated_node.clone()? })
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        facts.is_overdue()
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let node = &self.node;
        Wording::new(
            format!("fits; being bound to {node}"),
            format!("{}, and the scheduler has nominated {node}.", facts.fits()),
        )
    }
}
