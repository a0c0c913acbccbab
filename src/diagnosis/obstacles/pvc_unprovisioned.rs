//! A claim must be bound before the pod is placed, and its provisioner has not made the volume.

use super::rule::{Extent, ObstacleRule, Telling};
pub use crate::diagnosis::provisioning::ENTRIES;
use crate::diagnosis::provisioning::Provisioning;
use crate::diagnosis::scene::Scene;
use crate::engine::{Context, PvcFault, Reason};
use crate::words::Wording;

pub type PvcUnprovisioned = Provisioning;

impl ObstacleRule for PvcUnprovisioned {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Pvc { claim, fault: PvcFault::Unbound } = scene.reason()? else { return None };
        let Context { cluster, pod, .. } = *scene.context;
        let claim =
            cluster.objects().pvcs.get(&pod.key.sibling(claim)).filter(|own| own.spec.volume_name.is_empty())?;
        let class = cluster.objects().storage_classes.named(claim.class()?)?;
        class.provisions().then(|| Self::of(cluster, claim))
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        Wording::new(self.headline(), self.story("Its PVC must be bound before it is placed, and"))
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }
}
