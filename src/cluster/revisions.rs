//! The templates that a workload has had.

use std::sync::Arc;

use super::snapshot::Cluster;
use crate::model::{ControllerType, OrderedBy, Pod, PodTemplate, REVISION_LABEL, Text, Time, Workload, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    /// Zero if it isn't known.
    pub number: u64,
    /// Of its ReplicaSet or ControllerRevision.
    pub name: Text,
    /// One that was gone back to is older than those before it.
    pub created: Option<Time>,
    /// As the workload had it.
    pub template: PodTemplate,
}

impl Revision {
    pub fn has_made(&self, pod: &Pod) -> bool {
        // A StatefulSet's pods have the whole name, and a DaemonSet's only its end.
        let is_labelled = pod.labels.get(REVISION_LABEL).is_some_and(|hash| self.name.ends_with(hash.as_str()));
        is_labelled || pod.owner.as_ref().is_some_and(|owner| owner.name == self.name)
    }
}

impl Cluster {
    /// The oldest first. Its controller keeps about ten.
    pub fn revisions(&self, id: &WorkloadId) -> Vec<Revision> {
        let is_deployment = id.controller_type() == ControllerType::Deployment;
        let table = if is_deployment { &self.objects().replica_sets } else { &self.objects().controller_revisions };
        let is_own = |stored: &&Arc<Workload>| {
            let owner = stored.metadata.controller();
            stored.has_template() && owner.is_some_and(|owner| WorkloadId::of_owner(&id.key.namespace, owner) == *id)
        };
        let revision = |stored: &Arc<Workload>| {
            let mut template = stored.spec.template.clone();
            template.metadata.labels = template.metadata.labels.without(id.kind.hash_label());
            let (name, created) = (stored.metadata.name.clone(), stored.metadata.creation_timestamp);
            Revision { number: stored.revision(), name, created, template }
        };
        let all = table.starting_with(id.key.clone()).filter(is_own).map(revision);
        all.ordered_by(|own| (own.number, own.created)).collect()
    }
}
