//! A claim that waits for its pod can get a volume on none of the nodes that are left.

use super::rule::{ObstacleRule, Telling};
use crate::cluster::Cluster;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::storage::no_free_volume;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::{Reason, Unprovidable};
use crate::fixes::operations::Patch;
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::fixes::{Check, NextStep, Standing};
use crate::fixes::{Impact, Operation, Operations, Remedy, Setting};
use crate::model::Text;
use crate::model::{Key, Kind, SELECTED_NODE_ANNOTATION};
use crate::simulation::{Name, Step, steps};
use crate::words::Wording;
use serde_json::json;

entries! {
    UNPROVIDABLE = "volume-unprovidable",
        "A PVC waits for its pod, its StorageClass makes no volumes, and none that exists suits it there",
        "Create a PersistentVolume for {claim|the PVC} on a node that the pod can use, or use a StorageClass that \
         provisions";
    OUTSIDE = "volume-outside-topology",
        "The allowedTopologies of a PVC's class match no node that the pod can use",
        "Add a node where the StorageClass may provision, or make {claim|the PVC} anew with a class that covers \
         the nodes";
    NODE_GONE = "volume-selected-node-gone",
        "An unbound PVC is tied to a node that no longer exists",
        "Remove the annotation volume.kubernetes.io/selected-node from {claim|the PVC}";
    NODE_UNFIT = "volume-selected-node-unfit",
        "An unbound PVC is tied to a node that the pod can't use",
        "Remove the annotation volume.kubernetes.io/selected-node from {claim|the PVC}, or let the pod onto that \
         node";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoVolume {
    pub claim: Text,
    pub why: Unprovidable,
    is_node_gone: bool,
}

impl Rule for NoVolume {
    fn entry(&self) -> &'static Entry {
        match self.why {
            Unprovidable::NoFreeVolume { .. } => &UNPROVIDABLE,
            Unprovidable::OutsideTopology { .. } => &OUTSIDE,
            Unprovidable::BeingProvisionedOn(_) if self.is_node_gone => &NODE_GONE,
            Unprovidable::BeingProvisionedOn(_) => &NODE_UNFIT,
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let check = Check::describe(Kind::Pvc, &inquiry.workload.key.sibling(&self.claim));
        let step = self.entry().step(check, &[("claim", &format!("PVC {}", self.claim))]);
        vec![if *self.entry() == UNPROVIDABLE { step.standing(Standing::Among(Impact::Provision)) } else { step }]
    }
}

impl ObstacleRule for NoVolume {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::NoVolume { claim, why } = scene.reason()? else { return None };
        let is_node_gone =
            matches!(why, Unprovidable::BeingProvisionedOn(node) if scene.context.cluster.node(node).is_none());
        Some(Self { claim: claim.clone(), why: why.clone(), is_node_gone })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { claim, why, is_node_gone } = self;
        let (headline, story) = match why {
            Unprovidable::NoFreeVolume { class } => no_free_volume(class),
            Unprovidable::OutsideTopology { class } => (
                format!("no node is where StorageClass {class} provisions"),
                format!("is of StorageClass {class}, whose allowedTopologies match no node that the pod could use"),
            ),
            Unprovidable::BeingProvisionedOn(node) if *is_node_gone => (
                format!("its PVC is tied to a node that is gone: {node}"),
                format!(
                    "has no volume yet, and its selected-node annotation names {node}, which no longer exists. The scheduler accepts no other node for it"
                ),
            ),
            Unprovidable::BeingProvisionedOn(node) => (
                format!("its PVC is tied to {node}"),
                format!("is being provisioned for {node}, by its selected-node annotation, and the pod can't go there"),
            ),
        };
        Wording::new(headline, format!("PVC {claim} {story}."))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::NoVolume { claim, why: Unprovidable::BeingProvisionedOn(node) } => {
                let impact = if failure.case.cluster.node(node).is_none() { Impact::Correction } else { Impact::Brief };
                vec![Candidate::new(impact, Unpin(failure.case.pod.key.sibling(claim)))]
            }
            Reason::NoVolume { claim, .. } => storage::unbound(failure.case, claim),
            _ => Vec::new(),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Unpin(Key);

impl Remedy for Unpin {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Unpin(Name::claim(&self.0)).into()]
    }

    fn operations(&self, _: &Cluster) -> Operations {
        let body = json!({ "metadata": { "annotations": { SELECTED_NODE_ANNOTATION: null } } });
        Ok(vec![Operation::Steer(Patch::merge(Kind::Pvc.reference(&self.0), body))])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("remove the selected-node annotation from PVC {}", self.0.name)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec!["The PVC has no volume yet, so no data is lost.".to_owned()]
    }
}
