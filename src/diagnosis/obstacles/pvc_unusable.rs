//! A claim is being deleted, has lost its volume, or was made for something else.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::NO_NODE_AT_FAULT;
use crate::diagnosis::reasons::brief;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::engine::{PvcFault, Reason};
use crate::fixes::Impact;
use crate::fixes::proposers::storage;
use crate::fixes::{Candidate, FilterFailure};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Key, Kind, Text};
use crate::words::{self, Wording, quote};

entries! {
    TERMINATING = "pvc-terminating",
        "A PVC is being deleted",
        "Delete the pods that {claim|the PVC} lists as Used By, finished ones too, then create it anew. To keep \
         its data, first set the volume's reclaim policy to Retain";
    EPHEMERAL = "ephemeral-pvc-missing",
        "The PVC of an ephemeral volume has not been made",
        "Mend what keeps the ephemeral volume controller from creating {claim|the PVC}, such as a storage quota. \
         The pod's events say what";
    UNUSABLE = "pvc-unusable",
        "A PVC has lost its volume, or was made for something else",
        "Restore the volume of {claim|the PVC}, or delete the PVC and make it anew";
}

#[derive(Clone, Debug, PartialEq)]
pub struct PvcUnusable {
    reason: Reason,
    /// The placed pods that mount it.
    users: Vec<Key>,
    /// Why the controller can't make it.
    said: Option<Text>,
}

impl Rule for PvcUnusable {
    fn entry(&self) -> &'static Entry {
        match self.reason {
            Reason::Pvc { fault: PvcFault::Terminating, .. } => &TERMINATING,
            Reason::Pvc { fault: PvcFault::EphemeralMissing, .. } => &EPHEMERAL,
            _ => &UNUSABLE,
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let name = self.reason.claim().cloned().unwrap_or_default();
        let check = if *self.entry() == EPHEMERAL {
            inquiry.describe()
        } else {
            Check::describe(Kind::Pvc, &inquiry.workload.key.sibling(&name))
        };
        vec![
            self.entry().step(check, &[("claim", &format!("PVC {name}"))]).standing(Standing::Among(Impact::Provision)),
        ]
    }
}

impl ObstacleRule for PvcUnusable {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let (cluster, pod) = (scene.context.cluster, scene.context.pod);
        let reason = scene.reason_at(Stage::Pod)?;
        let users = cluster.users_of(&pod.key.sibling(reason.claim()?)).iter().map(|user| user.key.clone()).collect();
        let event = cluster.last_event(Kind::Pod, &pod.key, pod.uid, |event| event.reason == "FailedBinding");
        Some(Self { reason: reason.clone(), users, said: event.map(|event| event.message.clone()) })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let wording = Wording::plain(brief(&self.reason));
        match &self.said {
            _ if *self.entry() == TERMINATING => wording
                .then("No new pod may use it, and it only goes once no placed pod names it, not even a finished one.")
                .then_some(
                    (!self.users.is_empty())
                        .then(|| format!("It is still mounted by {}.", words::some(&self.users, 2))),
                ),
            Some(said) => wording.then(quote::after("That says", said)),
            None => wording.then(NO_NODE_AT_FAULT),
        }
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        failure.past_each(|reason| match reason {
            Reason::VolumeGone { claim, .. }
            | Reason::Pvc { claim, fault: PvcFault::Lost { .. } | PvcFault::VolumeMissing { .. } } => {
                storage::start_afresh(failure.case, claim)
            }
            _ => Vec::new(),
        })
    }
}
