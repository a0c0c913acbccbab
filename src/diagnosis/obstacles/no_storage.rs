//! The driver reports too little free storage for a claim.

use super::rule::{ObstacleRule, Telling};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::Text;
use crate::words::Wording;

entries! {
    STORAGE_CAPACITY = "storage-capacity",
        "The driver reports too little free storage",
        "Ask for a smaller volume, or add storage where the pod can run. If the driver reports none at all, check \
         that its provisioner publishes CSIStorageCapacity objects";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoStorage {
    claim: Text,
    /// Who should have published capacity, if none is reported.
    lead: Option<Lead>,
}

impl Rule for NoStorage {
    fn entry(&self) -> &'static Entry {
        &STORAGE_CAPACITY
    }

    fn lead(&self) -> Option<Lead> {
        self.lead.clone()
    }
}

impl ObstacleRule for NoStorage {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::NoStorage { claim, largest, .. } = scene.reason()? else { return None };
        Some(Self { claim: claim.clone(), lead: largest.is_none().then(|| publisher(scene, claim)).flatten() })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups(format!("no node has the storage for PVC {}", self.claim))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::NoStorage { claim, .. } => storage::unbound(failure.case, claim),
            _ => Vec::new(),
        })
    }
}

/// The provisioner publishes capacity only for where the driver has registered.
fn publisher(scene: &Scene<'_>, claim: &Text) -> Option<Lead> {
    let objects = scene.context.cluster.objects();
    let class = objects.pvcs.get(&scene.context.pod.key.sibling(claim))?.class()?;
    let driver = &objects.storage_classes.named(class)?.provisioner;
    let node = scene.last.first()?.node;
    let is_registered = node.csi.as_ref().is_some_and(|csi| csi.driver(driver).is_some());
    Some(if is_registered {
        Lead::Agent(Agent::provisioner(driver), None)
    } else {
        Lead::Agent(Agent::node_plugin(driver), Some(node.name().clone()))
    })
}
