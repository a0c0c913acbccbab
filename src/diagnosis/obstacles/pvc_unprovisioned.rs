//! A claim must be bound before the pod is placed, and its provisioner has not made the volume.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::lead::Lead;
pub use crate::diagnosis::provisioning::ENTRIES;
use crate::diagnosis::provisioning::Provisioning;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::{Context, PvcFault, Reason};
use crate::fixes::NextStep;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct PvcUnprovisioned(Provisioning);

impl Rule for PvcUnprovisioned {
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

impl ObstacleRule for PvcUnprovisioned {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Pvc { claim, fault: PvcFault::Unbound } = scene.reason()? else { return None };
        let Context { cluster, pod, .. } = *scene.context;
        let claim =
            cluster.objects().pvcs.get(&pod.key.sibling(claim)).filter(|own| own.spec.volume_name.is_empty())?;
        let class = cluster.objects().storage_classes.named(claim.class()?)?;
        class.provisions().then(|| Self(Provisioning::of(cluster, claim)))
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        Wording::new(self.0.headline(), self.0.story("Its claim must be bound before it is placed, and"))
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }
}
