//! All that stands above a workload.

use super::deployer::{Deployer, Marked};
use super::deployers::{stack, to_be_read};
use crate::cluster::Cluster;
use crate::model::{Meta, Reference, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// The workload, and then each one's owner. Never empty.
    pub owners: Vec<Reference>,
    /// What deploys the last of them, what deploys that one's record, and so on.
    pub deployers: Vec<Deployer>,
}

impl Chain {
    pub fn of(cluster: &Cluster, id: &WorkloadId) -> Self {
        let owners = Self::owners(cluster, cluster.reference_to(id));
        let deployers = marked(cluster, &owners).map(|marked| stack(&marked)).unwrap_or_default();
        Self { owners, deployers }
    }

    fn owners(cluster: &Cluster, object: Reference) -> Vec<Reference> {
        let above: Vec<_> = match cluster.metadata_at(&object).and_then(Meta::controller) {
            // Only workloads and custom resources are followed further up.
            Some(owner) if cluster.metadata_of(&object.as_workload()).is_none() => vec![owner.clone()],
            _ => cluster.owners_above(&object.as_workload()).collect(),
        };
        let namespace = object.namespace.clone();
        [object].into_iter().chain(above.iter().map(|owner| owner.reference(&namespace))).collect()
    }

    pub fn top(&self) -> &Reference {
        &self.owners[self.owners.len() - 1]
    }

    /// Every object in it, the workload first.
    pub fn objects(&self) -> impl Iterator<Item = &Reference> {
        self.owners.iter().chain(self.deployers.iter().filter_map(|deployer| deployer.object.as_ref()))
    }

    /// The objects that have to be read to know all that stands above this one. Each that is found may lead to more.
    pub fn to_be_read(cluster: &Cluster, object: Reference) -> Vec<Reference> {
        let owners = Self::owners(cluster, object);
        let of_deployers = marked(cluster, &owners).map(|marked| to_be_read(&marked)).unwrap_or_default();
        owners.into_iter().chain(of_deployers).collect()
    }
}

/// The highest of the owners that is in sight.
fn marked<'a>(cluster: &'a Cluster, owners: &'a [Reference]) -> Option<Marked<'a>> {
    let mut seen = owners.iter().enumerate().filter_map(|(index, object)| Some((index, cluster.metadata_at(object)?)));
    let (index, metadata) = seen.next_back()?;
    Some(Marked { cluster, object: &owners[index], metadata, unseen_owner: owners.get(index + 1) })
}
