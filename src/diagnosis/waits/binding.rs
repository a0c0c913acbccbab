//! The pod fits and is nominated, so it waits for its volumes or devices to be bound.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::model::Text;
use crate::words::Wording;

entries! {
    BINDING = "binding",
        "It is nominated to a node, and waits for its volumes or devices to be bound",
        "Look in the events of the pod and its claims for what binding waits for, and check the driver that they \
         name";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    node: Text,
}

impl Rule for Binding {
    fn entry(&self) -> &'static Entry {
        &BINDING
    }
}

impl WaitRule for Binding {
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
