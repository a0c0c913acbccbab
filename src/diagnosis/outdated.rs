//! The template has been changed since the pod was made, and its controller doesn't replace a pod that isn't ready.

use std::sync::Arc;

use super::entry::{Entry, entries};
use super::rule::{Inquiry, Rule};
use crate::cluster::Cluster;
use crate::fixes::operations::Deletion;
use crate::fixes::{NextStep, Operation, Standing};
use crate::model::{Container, Pod, WorkloadKind};
use crate::simulation::follows;
use crate::words::Wording;

entries! {
    OUTDATED = "pod-outdated",
        "It is of an earlier revision of its StatefulSet, which waits for it to be ready before it replaces it",
        "Delete {pod|the pod}, so that it is made anew from the present template";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outdated;

impl Outdated {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let id = pod.controller().filter(|id| id.kind == WorkloadKind::StatefulSet)?;
        let set = cluster.workload(&id).filter(|set| set.has_made(pod) == Some(false))?;
        let template = &set.spec.template;
        // Below the partition it would come back as it is.
        let is_rolled = pod.ordinal() >= usize::try_from(set.spec.strategy.rolling_update.partition).ok();
        let has_image =
            |wanted: &Container| pod.spec.container(&wanted.name).is_some_and(|own| own.image == wanted.image);
        let differs = !follows(pod, template) || !template.spec.all_containers().all(has_image);
        (is_rolled && differs).then_some(Self)
    }

    pub fn added_to(cause: Wording) -> Wording {
        Wording { headline: format!("of an old revision: {}", cause.headline), ..cause }.then(
            "It is of an old revision: the template has been changed since, and its StatefulSet has not replaced it.",
        )
    }
}

impl Rule for Outdated {
    fn entry(&self) -> &'static Entry {
        &OUTDATED
    }

    /// For a pod without a node, the simulation tells whether a new one would fit.
    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let delete = |pod: &Arc<Pod>| NextStep {
            operations: Ok(vec![Operation::DeletePods(vec![pod.key.clone()], Deletion::IfPresent)]),
            ..OUTDATED.step(inquiry.describe(), &[("pod", pod.name())]).standing(Standing::First)
        };
        inquiry.pod.filter(|pod| pod.node.is_some()).map(delete).into_iter().collect()
    }
}
