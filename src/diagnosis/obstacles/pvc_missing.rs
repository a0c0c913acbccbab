//! The pod mounts a claim that doesn't exist.

use serde_json::json;

use super::rule::{Extent, ObstacleRule, Telling};
use crate::cluster::Cluster;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::NO_NODE_AT_FAULT;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::{PvcFault, Reason};
use crate::fixes::proposers::storage::{is_from_template, usable_classes};
use crate::fixes::remedies::Retry;
use crate::fixes::{Candidate, Case, FilterFailure, Impact, Operation, Operations, Remedy, Setting};
use crate::model::{Key, Kind, Quantity, Text};
use crate::simulation::{Edit, Name, Step, nearest, steps};
use crate::words::Wording;

entries! {
    MISSING = "pvc-missing",
        "It mounts a PVC that doesn't exist",
        "Create the PVC in the pod's namespace, or correct its name in the template";
}

/// Nothing says how large a missing claim was meant to be.
const PLACEHOLDER_SIZE: Quantity = Quantity::from_units(1 << 30);

#[derive(Clone, Debug, PartialEq)]
pub struct PvcMissing {
    claim: Text,
}

impl Rule for PvcMissing {
    fn entry(&self) -> &'static Entry {
        &MISSING
    }
}

impl ObstacleRule for PvcMissing {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Pvc { claim, fault: PvcFault::Missing } = scene.reason()? else { return None };
        Some(Self { claim: claim.clone() })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        let claim = &self.claim;
        if telling.is_unlisted {
            return Wording::plain(format!("PVC {claim} is not in the files"))
                .then("Either it doesn't exist, or the dump left PVCs out.");
        }
        let story = format!("It mounts PVC {claim}, which doesn't exist in namespace {}.", telling.pod.namespace());
        Wording::new(format!("PVC {claim} doesn't exist"), story).then(NO_NODE_AT_FAULT)
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::Pvc { claim, fault: PvcFault::Missing } => ways_to(failure.case, claim),
            _ => Vec::new(),
        })
    }
}

fn ways_to(case: &Case<'_>, name: &Text) -> Vec<Candidate> {
    if is_from_template(case, name) {
        return vec![Candidate::new(Impact::Routine, Retry::new(case.workload, case.waiting))];
    }
    let unused = case
        .cluster
        .objects()
        .pvcs
        .in_namespace(case.pod.namespace())
        .filter(|claim| case.cluster.users_of(&claim.metadata.key()).is_empty());
    let meant = nearest(name, unused.map(|claim| claim.metadata.name.as_str()));
    let meant = meant.map(|to| case.edit(Impact::Correction, Edit::Pvc { from: name.clone(), to: to.into() }));
    let create = usable_classes(case, None).into_iter().take(1).map(|class| {
        Candidate::new(
            Impact::Tighter,
            CreateClaim { claim: case.pod.key.sibling(name), size: PLACEHOLDER_SIZE, class: class.clone() },
        )
    });
    meant.into_iter().chain(create).collect()
}

#[derive(Clone, Debug, PartialEq)]
struct CreateClaim {
    claim: Key,
    size: Quantity,
    class: Text,
}

impl Remedy for CreateClaim {
    fn steps(&self) -> Vec<Step> {
        vec![
            steps::CreateClaim { name: Name::claim(&self.claim), size: self.size, class: Some(self.class.clone()) }
                .into(),
        ]
    }

    fn operations(&self, _: &Cluster) -> Operations {
        let spec = json!({
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": self.class,
            "resources": { "requests": { "storage": self.size } },
        });
        let api = Kind::Pvc.api();
        let metadata = json!({ "name": self.claim.name });
        let body = json!({ "apiVersion": api.version(), "kind": api.kind, "metadata": metadata, "spec": spec });
        Ok(vec![Operation::Create { object: Kind::Pvc.reference(&self.claim), body }])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("create PVC {} with StorageClass {}", self.claim.name, self.class)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("The volume starts empty, and {} is a placeholder: put in the size that you need.", self.size)]
    }
}
