//! A node fits, and the scheduler waits for a volume to be made before it binds the pod.

use chrono::TimeDelta;

use super::rule::{Facts, Unplaced, WaitRule};
use crate::diagnosis::phrases::storage::provisioner_headline;
use crate::diagnosis::pvc_events::last_failure;
use crate::model::Text;
use crate::words::{Wording, quote};

/// Longer than a disk takes to make.
const PROVISIONER_TIMEOUT: TimeDelta = TimeDelta::minutes(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Provisioning {
    claim: Text,
    provisioner: Option<Text>,
    failure: Option<Text>,
}

impl WaitRule for Provisioning {
    fn code(&self) -> &'static str {
        "volume-provisioning"
    }

    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        let cluster = unplaced.cluster;

        let objects = cluster.objects();
        let claims = unplaced.facts.pod.claims().filter_map(|key| objects.pvcs.get(&key));
        claims.filter(|claim| claim.spec.volume_name.is_empty()).find_map(|claim| {
            // A provisioner that gives up takes the selected node off the claim again.
            let failure = last_failure(cluster, claim);
            let class = claim.class().and_then(|name| objects.storage_classes.named(name));
            (claim.selected_node().is_some() || failure.is_some()).then(|| Self {
                claim: claim.metadata.name.clone(),
                provisioner: class.map(|class| class.provisioner.clone()),
                failure,
            })
        })
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        self.failure.is_some() || facts.pod.created.is_some_and(|created| facts.now - created > PROVISIONER_TIMEOUT)
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let fits = facts.fits();
        let provisioner = self.provisioner.as_ref().map_or("its provisioner", Text::as_str);
        let start = format!("{fits}, but {provisioner} has not made the volume of claim {}", self.claim);
        Wording::new(
            provisioner_headline(provisioner, self.failure.as_ref()),
            match &self.failure {
                Some(failure) => quote::after(&start, failure),
                None => format!("{start} yet. If that lasts, check that the provisioner is installed and running."),
            },
        )
    }
}
