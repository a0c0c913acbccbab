//! A node fits, and the scheduler waits for a volume to be made before it binds the pod.

use chrono::TimeDelta;

use super::rule::{Facts, Unplaced, WaitRule};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::provisioning::{Provisioning, last_failure};
use crate::words::Wording;

/// They are listed with the claims that don't wait for their pod.
pub const ENTRIES: &[Entry] = &[];

/// Longer than a disk takes to make.
const PROVISIONER_TIMEOUT: TimeDelta = TimeDelta::minutes(2);

pub type AwaitingVolume = Provisioning;

impl WaitRule for AwaitingVolume {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        let cluster = unplaced.cluster;
        let claims = unplaced.facts.pod.claims().filter_map(|key| cluster.objects().pvcs.get(&key));
        let mut unbound = claims.filter(|claim| claim.spec.volume_name.is_empty());
        // A provisioner that gives up takes the selected node off the claim again.
        let claim = unbound.find(|claim| claim.selected_node().is_some() || last_failure(cluster, claim).is_some())?;
        Some(Self::of(cluster, claim))
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        self.failure.is_some() || facts.pod.created.is_some_and(|created| facts.now - created > PROVISIONER_TIMEOUT)
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        Wording::new(self.headline(), self.story(&format!("{}, but", facts.fits())))
    }
}
