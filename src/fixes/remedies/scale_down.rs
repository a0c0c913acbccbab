//! Giving up the replicas that wait.

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operation::Operation;
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::WorkloadId;
use crate::simulation::{Step, steps};
use crate::words::count;

#[derive(Clone, Debug, PartialEq)]
pub struct ScaleDown {
    pub target: WorkloadId,
    pub replicas: usize,
}

impl Remedy for ScaleDown {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Scale { target: (&self.target).into(), replicas: self.replicas }.into()]
    }

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        Some(vec![Operation::Scale(self.target.clone(), self.replicas)])
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        format!("scale {} down to {}", setting.name(&self.target), count(self.replicas, "replica"))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec!["The waiting pods are given up, not placed.".to_owned()]
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.target)
    }
}
