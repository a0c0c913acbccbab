//! What the controller's own settings can do, whatever is wrong with the nodes.

use crate::fixes::candidate::Candidate;
use crate::fixes::case::Case;
use crate::fixes::impact::Impact;
use crate::fixes::remedies::{Retry, ScaleDown};
use crate::model::{ControllerType, WorkloadKind};
use crate::simulation::follows;

pub fn candidates(case: &Case<'_>) -> Vec<Candidate> {
    let target = case.workload;
    let mut all = Vec::new();
    let was_corrected = case.controller().is_some_and(|controller| !follows(case.pod, &controller.spec.template));
    if was_corrected
        && matches!(target.kind, WorkloadKind::StatefulSet | WorkloadKind::ReplicaSet | WorkloadKind::DaemonSet)
    {
        all.push(Candidate::new(Impact::Correction, Retry::new(target, case.waiting)));
    }
    let running = case.cluster.pods_of(target).filter(|pod| pod.node.is_some() && !pod.is_terminating()).count();
    // Other kinds don't give up just the pods that wait, or need all of theirs to do anything.
    let is_interchangeable = match target.controller_type() {
        ControllerType::Deployment | ControllerType::ReplicaSet => true,
        ControllerType::Unknown => target.kind.rolls() && case.controller().is_some(),
        // Its highest go first, and an autoscaler shows that it can do with fewer.
        ControllerType::StatefulSet => {
            let lowest = case.waiting.iter().filter_map(|pod| pod.ordinal()).min();
            case.cluster.hpa_of(target).is_some()
                && case.cluster.pods_of(target).all(|pod| pod.node.is_none() || pod.ordinal() < lowest)
        }
        _ => false,
    };
    if running > 0 && !case.is_rolling() && is_interchangeable {
        all.push(Candidate::new(
            Impact::Disruptive,
            ScaleDown { target: target.clone(), pod: case.pod.clone(), replicas: running },
        ));
    }
    all
}
