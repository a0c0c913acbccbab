//! The simulation on either side of a change.

use std::collections::BTreeSet;

use crate::cluster::Cluster;
use crate::model::WorkloadId;
use crate::simulation::{Journal, Summary};

pub struct Trial<'a> {
    pub before: &'a Cluster,
    pub after: &'a Cluster,
    pub summary: &'a Summary,
    pub journal: &'a Journal,
    pub subjects: &'a BTreeSet<WorkloadId>,
}

impl Trial<'_> {
    /// The workload of the manifests that this is, or is a part of.
    pub fn subject_of(&self, id: &WorkloadId) -> Option<WorkloadId> {
        let above = self.after.owners_above(id).map(|owner| WorkloadId::of_owner(&id.key.namespace, &owner));
        [id.clone()].into_iter().chain(above).find(|own| self.subjects.contains(own))
    }
}
