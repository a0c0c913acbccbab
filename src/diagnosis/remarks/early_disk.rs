//! A disk that ties the pod down was made before any node was picked for it.

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::phrases::PinnedDisk;
use crate::diagnosis::rejected::distinct;
use crate::engine::Context;
use crate::model::{BindingMode, Text, Time};

pub const ENTRIES: &[Entry] = &[];

#[derive(Clone, Debug, PartialEq)]
pub struct EarlyDisk {
    class: Text,
}

impl RemarkRule for EarlyDisk {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Context { cluster, pod, .. } = *finding.scene.context;
        let objects = cluster.objects();
        pod.claims().next()?;
        let mut reasons = distinct(&finding.scene.all).flat_map(|judged| judged.reasons());
        let claim = reasons.find(|reason| PinnedDisk::of(reason).is_some())?.claim()?;
        let class = objects.storage_classes.named(objects.pvcs.get(&pod.key.sibling(claim))?.class()?)?;
        let is_early = class.provisions() && class.volume_binding_mode == BindingMode::Immediate;
        is_early.then(|| Self { class: class.metadata.name.clone() })
    }

    fn sentence(&self, _: Time) -> String {
        format!(
            "StorageClass {} binds Immediate, not WaitForFirstConsumer, so each disk is made before a node is picked.",
            self.class
        )
    }
}
