//! A node fits, and the scheduler waits for a volume to be made before it binds the pod.

use chrono::TimeDelta;

use super::rule::{Facts, Unplaced, WaitRule};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::lead::Lead;
use crate::diagnosis::provisioning::{Provisioning, last_failure};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::words::Wording;

/// They are listed with the claims that don't wait for their pod.
pub const ENTRIES: &[Entry] = &[];

/// Longer than a disk takes to make.
const PROVISIONER_TIMEOUT: TimeDelta = TimeDelta::minutes(2);

#[derive(Clone, Debug, PartialEq)]
pub struct AwaitingVolume(Provisioning);

impl Rule for AwaitingVolume {
    fn entry(&self) -> &'static Entry {
        self.0.entry()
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

impl WaitRule for AwaitingVolume {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        let cluster = unplaced.cluster;
        let claims = unplaced.facts.pod.claims().filter_map(|key| cluster.objects().pvcs.get(&key));
        let mut unbound = claims.filter(|claim| claim.spec.volume_name.is_empty());
        // A provisioner that gives up takes the selected node off the claim again.
        let claim = unbound.find(|claim| claim.selected_node().is_some() || last_failure(cluster, claim).is_some())?;
        Some(Self(Provisioning::of(cluster, claim)))
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        self.0.failure.is_some() || facts.pod.created.is_some_and(|created| facts.now - created > PROVISIONER_TIMEOUT)
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        Wording::new(self.0.headline(), self.0.story(&format!("{}, but", facts.fits())))
    }
}
