//! What the user says about the scheduler and the cloud.

use std::sync::Arc;

use crate::cluster::Cluster;
use crate::model::{Features, Gate, InstanceTypes, Version};

/// It goes before anything that the cluster or a file says.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    pub version: Option<Version>,
    pub gates: Vec<Gate>,
    pub instance_types: Option<Arc<InstanceTypes>>,
}

impl Assumptions {
    /// `found` is the version that the source reports, if it does.
    pub fn features(&self, found: Option<Version>) -> Features {
        Features::new(self.version.or(found).unwrap_or(Version::NEWEST), &self.gates)
    }

    pub fn empty_cluster(&self, found: Option<Version>) -> Cluster {
        let mut cluster = Cluster::new(self.features(found));
        cluster.autoscaling.instance_types.clone_from(&self.instance_types);
        cluster
    }
}
