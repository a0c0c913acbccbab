//! Giving up the replicas that wait.

use std::sync::Arc;

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{Operations, scale_down};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Pod, WorkloadId};
use crate::simulation::{Step, steps};
use crate::words::count;

#[derive(Clone, Debug, PartialEq)]
pub struct ScaleDown {
    pub target: WorkloadId,
    /// One of those that wait.
    pub pod: Arc<Pod>,
    pub replicas: usize,
}

impl Remedy for ScaleDown {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Scale { target: (&self.target).into(), replicas: self.replicas }.into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        scale_down(cluster, &self.target, &self.pod, self.replicas)
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        format!("scale {} down to {}", setting.name(&self.target), count(self.replicas, "replica"))
    }

    fn costs(&self, cluster: &Cluster, _: Impact) -> Vec<String> {
        let capped = cluster.hpa_of(&self.target).map(|hpa| {
            format!("Its autoscaler is capped at {}, from {}, whatever the load.", self.replicas, hpa.range().end())
        });
        ["The waiting pods are given up, not placed.".to_owned()].into_iter().chain(capped).collect()
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.target)
    }
}
