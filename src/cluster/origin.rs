//! The template that a pod was made from, and what becomes of pods when it changes.

use super::snapshot::Cluster;
use crate::model::{ControllerType, OnChange, Pod, PodTemplate, WorkloadId, WorkloadKind};

pub struct Origin<'a> {
    pub template: &'a PodTemplate,
    /// Whether the template can't have changed since it made the pod.
    pub is_certain: bool,
}

impl Cluster {
    /// `None` if it isn't in sight, or is known to have changed.
    pub fn origin_of(&self, pod: &Pod) -> Option<Origin<'_>> {
        let (controller, id) = (pod.controller()?, self.workload_of(pod));
        let of_role = || Some(&self.custom_workload(&id)?.role_of(&pod.labels)?.workload);
        let own = self.workload(&controller).filter(|workload| workload.has_template());
        let workload =
            own.or_else(|| self.workload(&id)).or_else(of_role).filter(|workload| workload.has_template())?;
        let is_certain = match workload.has_made(pod) {
            Some(false) if controller == id => return None,
            Some(true) => true,
            // A Deployment makes a new ReplicaSet for each template.
            _ => own.is_some() && (controller != id || id.kind == WorkloadKind::Job),
        };
        Some(Origin { template: &workload.spec.template, is_certain })
    }

    pub fn on_change(&self, id: &WorkloadId) -> OnChange {
        let of_custom = |id: &WorkloadId| {
            let kind = id.kind.custom()?;
            Some(self.custom_workload(id).map_or(kind.on_change, |object| kind.on_change_of(&object.body)))
        };
        match id.controller_type() {
            _ if let Some(own) = of_custom(id) => own,
            ControllerType::Deployment | ControllerType::StatefulSet | ControllerType::DaemonSet => OnChange::Rolls,
            ControllerType::Job | ControllerType::None => OnChange::MustBeRecreated,
            ControllerType::CronJob => OnChange::StartsOver,
            // A DeploymentConfig rolls its ReplicationControllers as a Deployment does its ReplicaSets.
            ControllerType::ReplicaSet => {
                let owner = self.owners_above(id).next().map(|owner| WorkloadId::of_owner(&id.key.namespace, &owner));
                owner.as_ref().and_then(of_custom).unwrap_or(OnChange::KeepsPods)
            }
            ControllerType::Unknown => OnChange::KeepsPods,
        }
    }
}
