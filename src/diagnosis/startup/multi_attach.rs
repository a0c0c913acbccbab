//! A volume that only one node may have is attached to another.

use std::sync::Arc;

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::remedies::ChangeStrategy;
use crate::fixes::{Check, NextStep};
use crate::model::{Pod, Text, WorkloadKind};
use crate::simulation::RolloutSetting;
use crate::words::Wording;

entries! {
    ROLLOUT = "volume-held-by-old-pod",
        "It is a rollout's new pod, and the old one has their ReadWriteOnce volume on another node",
        "Set the rollout strategy of {workload|the Deployment} to Recreate, so that the old pod lets go of the \
         volume first";
    SHARED = "volume-shared-across-nodes",
        "Another pod uses its ReadWriteOnce volume on another node",
        "Give each pod a claim of its own, as a StatefulSet does, or use ReadWriteMany storage. Or run one replica \
         only, or keep the pod on the node of {holder|the other} with a pod affinity";
    LOST = "volume-on-lost-node",
        "Its volume is still attached to a node that is down or gone",
        "Make sure that the machine of {other|that node} is off. Then taint the node \
         node.kubernetes.io/out-of-service=nodeshutdown:NoExecute, which has the volume detached. If the node is \
         gone, delete its VolumeAttachment";
    ELSEWHERE = "volume-attached-elsewhere",
        "Its volume has yet to be detached from another node",
        "Wait for {holder|its last pod} to end and the volume to be detached from {other|the other node}. After six \
         minutes, read in the VolumeAttachment why it isn't";
}

#[derive(Clone, Debug, PartialEq)]
pub struct MultiAttach {
    entry: &'static Entry,
    claim: Option<Text>,
    holder: Option<Arc<Pod>>,
    /// The node that has the volume.
    other: Option<Text>,
    message: Text,
}

impl Rule for MultiAttach {
    fn entry(&self) -> &'static Entry {
        self.entry
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let holder = self.holder.as_ref().map(|pod| pod.name().clone()).unwrap_or_default();
        let other = self.other.clone().unwrap_or_default();
        let check = Check::get_all("volumeattachments", &[]);
        let step = self
            .entry
            .step(check, &[("workload", &inquiry.workload.local_name()), ("holder", &holder), ("other", &other)]);
        let recreate = ChangeStrategy { target: inquiry.workload.clone(), settings: vec![RolloutSetting::Recreate] };
        vec![if *self.entry == ROLLOUT { step.done_by(&recreate, inquiry.cluster) } else { step }]
    }

    fn shared_cause(&self) -> Option<String> {
        self.other
            .as_ref()
            .filter(|_| *self.entry == LOST)
            .map(|node| format!("volumes are still attached to {node}, which is down"))
    }
}

impl StartupRule for MultiAttach {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let Placed { cluster, pod, .. } = *placed;
        let message = placed.last_event(&["FailedAttachVolume"]).filter(|message| message.contains("Multi-Attach"))?;
        let claim = placed.volume_in(&message).map(|(claim, _)| claim);
        let claims = claim.map_or_else(|| pod.claims().collect(), |claim| vec![claim.metadata.key()]);
        let users = claims.iter().flat_map(|key| cluster.users_of(key)).filter(|user| user.node != pod.node);
        let holder = users.min_by_key(|user| user.is_waiting());
        let attached = claim.and_then(|claim| {
            let mut all = cluster.objects().attachments.iter().map(|attachment| &attachment.spec);
            all.find(|own| {
                own.source.persistent_volume_name == claim.spec.volume_name && Some(&own.node_name) != pod.node.as_ref()
            })
        });
        let other = attached.map(|own| own.node_name.clone()).or_else(|| holder?.node.clone());
        let workload = cluster.workload_of(pod);
        let is_single = cluster.workload(&workload).is_none_or(|own| own.wanted(&workload.kind) <= 1);
        let is_old = |holder: &Pod| {
            workload.kind == WorkloadKind::Deployment
                && holder.owner != pod.owner
                && cluster.workload_of(holder) == workload
        };
        let entry = match holder {
            _ if other.as_ref().is_some_and(|name| cluster.node(name).is_none_or(|own| own.node.is_silent())) => &LOST,
            Some(holder) if holder.is_terminating() => &ELSEWHERE,
            Some(holder) if is_old(holder) && is_single => &ROLLOUT,
            Some(_) => &SHARED,
            None => &ELSEWHERE,
        };
        Some(Self { entry, claim: claim.map(|own| own.metadata.name.clone()), holder: holder.cloned(), other, message })
    }

    fn words(&self, node: &str) -> Wording {
        let Some(other) = &self.other else {
            return placed_but(
                node,
                "its volume is still attached to another node",
                "a volume won't attach",
                &self.message,
            );
        };
        let claim = self.claim.as_ref().map_or_else(|| "its PVC".to_owned(), |name| format!("PVC {name}"));
        let clause = format!("{claim} is ReadWriteOnce, and still attached to {other} (Multi-Attach)");
        let holder = self.holder.as_ref().map(|pod| pod.name());
        let (headline, why) = match holder {
            _ if *self.entry == LOST => (
                format!("its volume is still on {other}, which is down"),
                Some("That node is down or gone, so nothing confirms that it has let go.".to_owned()),
            ),
            Some(holder) if *self.entry == ROLLOUT => (
                "rollout blocked by its own volume".to_owned(),
                Some(format!(
                    "The old pod {holder} uses it there, and the rollout keeps that until the new one is ready."
                )),
            ),
            Some(holder) if *self.entry == SHARED => {
                (format!("its volume is in use on {other}"), Some(format!("Pod {holder} uses it there.")))
            }
            _ => (
                format!("its volume is still attached to {other}"),
                holder.map(|holder| format!("Pod {holder} is terminating there.")),
            ),
        };
        placed_but(node, headline, &clause, "").then_some(why)
    }
}
