//! The pod got its node without the scheduler, which would have waited for its claim, or had a volume made.

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::provisioning::Provisioning;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::{BindingMode, Key, Kind};
use crate::words::Wording;

entries! {
    NO_CONSUMER = "node-name-skips-binding",
        "It names its node in nodeName, so the scheduler never has a volume made for its WaitForFirstConsumer PVC",
        "Replace nodeName with a nodeSelector on kubernetes.io/hostname, and make the pod anew";
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClaimUnbound {
    NoConsumer(Key),
    Unprovisioned(Provisioning),
}

impl Rule for ClaimUnbound {
    fn entry(&self) -> &'static Entry {
        match self {
            Self::NoConsumer(_) => &NO_CONSUMER,
            Self::Unprovisioned(provisioning) => provisioning.entry(),
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        match self {
            Self::NoConsumer(claim) => vec![NO_CONSUMER.step(Check::describe(Kind::Pvc, claim), &[])],
            Self::Unprovisioned(provisioning) => provisioning.next_steps(inquiry),
        }
    }

    fn lead(&self) -> Option<Lead> {
        if let Self::Unprovisioned(provisioning) = self { provisioning.lead() } else { None }
    }
}

impl StartupRule for ClaimUnbound {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let objects = placed.cluster.objects();
        let mut claims = placed.pod.claims().filter_map(|key| objects.pvcs.get(&key));
        // The claim's own update may come a moment after the pod's.
        let has_failed = placed.last_event(&["FailedMount"]).is_some() || placed.is_overdue();
        let claim = claims.find(|claim| has_failed && claim.spec.volume_name.is_empty())?;
        let class = objects.storage_classes.named(claim.class()?)?;
        if class.volume_binding_mode == BindingMode::WaitForFirstConsumer && claim.selected_node().is_none() {
            return Some(Self::NoConsumer(claim.metadata.key()));
        }
        class.provisions().then(|| Self::Unprovisioned(Provisioning::of(placed.cluster, claim)))
    }

    fn words(&self, node: &str) -> Wording {
        match self {
            Self::NoConsumer(claim) => placed_but(
                node,
                "nodeName keeps its PVC from being bound",
                &format!("PVC {} has no volume", claim.name),
                "",
            )
            .then(
                "Its StorageClass is WaitForFirstConsumer, which waits for the scheduler, and nodeName bypasses that.",
            ),
            Self::Unprovisioned(own) => {
                Wording::new(own.headline(), own.story(&format!("It is placed on {node}, but")))
            }
        }
    }
}
