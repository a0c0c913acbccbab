//! The pods that come with every node already leave too little, so that a new node would be no better.

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::obstacles::Obstacle;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::shortfall::Shortfall;
use crate::model::{Resource, Time};
use crate::words::Scale;

entries! {
    BESIDE = "no-room-beside-daemons",
        "The pods that come with every node leave too little, so a new node would be no better",
        "Use larger nodes, or lower the requests of the pod or of the DaemonSets";
}

#[derive(Clone, Debug, PartialEq)]
pub struct BesideDaemons {
    resource: Resource,
    /// The most that any node has left.
    left: i64,
}

impl Rule for BesideDaemons {
    fn entry(&self) -> &'static Entry {
        &BESIDE
    }
}

impl RemarkRule for BesideDaemons {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Obstacle::NoRoom(room) = finding.obstacle else { return None };
        let pod = finding.scene.context.pod;
        let Shortfall { resource, request, .. } = room.nearest.first().filter(|_| !pod.is_tied_to_node())?;
        let most_left = finding.scene.last.iter().try_fold(0, |most, judged| {
            let tied = judged.node.pod_infos().iter().filter(|pod_info| pod_info.pod.is_tied_to_node());
            let whole = judged.node.allocatable.get(resource);
            let left =
                tied.fold(whole, |left, pod_info| left.saturating_sub(pod_info.resources.requests.get(resource)));
            (left < *request && left < whole).then_some(left.max(most))
        })?;
        Some(Self { resource: resource.clone(), left: most_left })
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        format!(
            "DaemonSet and static pods alone leave at most {} on any of these nodes, so one more like them won't help.",
            Scale::of(&self.resource, [self.left]).spoken(self.left)
        )
    }

    fn headline(&self) -> Option<String> {
        Some(format!("too much {} to fit beside DaemonSets", self.resource))
    }
}
