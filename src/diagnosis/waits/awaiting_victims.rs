//! The scheduler is evicting pods for this one, and they are still terminating.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::remarks::RemarkRule;
use crate::diagnosis::root_cause::RootCause;
use crate::diagnosis::rule::Rule;
use crate::engine::Preemption;
use crate::model::Text;
use crate::words::Wording;

entries! {
    AWAITING = "awaiting-preemption",
        "The pods that are being evicted for it are still terminating",
        "Wait for them to end, which takes up to their grace period";
}

#[derive(Clone, Debug, PartialEq)]
pub struct AwaitingVictims {
    node: Text,
}

impl Rule for AwaitingVictims {
    fn entry(&self) -> &'static Entry {
        &AWAITING
    }
}

impl WaitRule for AwaitingVictims {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        let Preemption::AwaitingVictims(node) = &unplaced.trusted?.preemption else { return None };
        Some(Self { node: node.clone() })
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let node = &self.node;
        let root_cause = facts.fit_result.and_then(|fit_result| fit_result.root_cause.as_ref());
        let victims = root_cause.and_then(RootCause::terminating).filter(|victims| victims.node == *node);
        Wording::new(
            format!("waiting for preempted pods to leave {node}"),
            format!("No node had room, so the scheduler is evicting pods of lower priority from {node} for it."),
        )
        .then_some(victims.map(|victims| victims.sentence(facts.now)))
        .then_some(facts.neglect())
    }
}
